"""What one answer, a sweep and a refit cost as a campaign grows to a million tiles.

`python -m benchmarks.scale [--database postgresql|mariadb] [--keep DIR]`

The channel is the in-memory one, so this is Terraloop's side alone. Each campaign is measured in a
process of its own. Times are of the processor on SQLite, and of the clock on a server.
"""

import argparse
import multiprocessing
import re
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from sqlalchemy import select, update

from benchmarks.synthetic import build
from campaign import facts, moving
from campaign.folder import Campaign
from campaign.schema import Entry, Queue
from campaign.states import Staleness
from sync import cycle
from sync.channels.memory import MemoryChannel
from sync.loop import Loop
from sync.refit import refit
from sync.rescore import rescore
from sync.retrain import retrain
from sync.tiles import assigned, read_tiles
from terraloop.simulation.annotators import PROFILES
from tests.support.databases import SERVERS

# Tiles, annotators and answers: a hundredth of all three, a hundredth but for the team, and all.
SIZES = (10_000, 3, 20_000), (10_000, 335, 20_000), (1_000_000, 335, 2_000_000)
STEPS = 300
ANSWERING = 10  # People, so that each of their queues is refilled many times.


def measure(folder, clock):
    def milliseconds(work, *arguments, **options):
        start = clock()
        work(*arguments, **options)
        return 1000 * (clock() - start)

    loop, channel = Loop.of(Campaign(folder)), MemoryChannel()
    loop.rng = np.random.default_rng(0)
    figures = {"refit, s": milliseconds(refit, loop) / 1000}
    with loop.campaign.session() as session:  # As once its labels have been merged again.
        session.execute(update(Entry).values(staleness=Staleness.CURRENT))
        queues = session.scalars(select(Queue).order_by(Queue.id).limit(ANSWERING)).all()
    cycle.sync(loop, channel)

    steps, checks = [], []
    for number in range(STEPS):
        queue = queues[number % len(queues)]
        answer(loop, channel, queue.annotator.email)
        steps.append(milliseconds(cycle.sync, loop, channel, queue.id))
        with loop.campaign.session() as session:  # So that the trainer finds nothing due.
            facts.TRAINED_SERIAL.set(session, facts.LABEL_SERIAL.get(session) - 3)
        checks.append(sum(milliseconds(job, loop) for job in (refit, retrain, rescore)))
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return {
        "step, ms": np.mean(steps),
        "median": np.median(steps),
        "95%": np.percentile(steps, 95),
        "trainer, ms": np.mean(checks),
        "sweep, ms": min(milliseconds(cycle.sync, loop, channel) for _ in range(3)),
        **figures,
        "peak, MB": int(peak[1]) / 1024,
    }


def answer(loop, channel, person):
    task = channel.waiting_for(person)[0]
    with loop.campaign.session() as session:
        ((_, pixels, _),) = read_tiles(loop, [assigned(session, task.offer.key)], [])
    truth = (pixels.bands[1, 0] > 200).astype(np.uint8)
    mask = PROFILES["careful"].draw(truth, None, loop.rng)
    channel.submit(task, person, loop.kind.learned.to_result(mask))


def apart(work, *arguments, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments, **options).result()


def make(folder, size):
    build(folder, *size).campaign.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=SERVERS)
    parser.add_argument("--keep", type=Path, help="A folder in which the campaigns are built once.")
    given = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = given.database and stack.enter_context(SERVERS[given.database]())
        for size in SIZES:
            built = (given.keep or scratch) / "-".join(map(str, size))
            if not built.exists():
                apart(make, built, size)
            folder = shutil.copytree(built, scratch / "measured") if given.keep else built
            if server:
                moving.to_server(Campaign(folder), server.new_database())
            figures = apart(measure, folder, time.perf_counter if server else time.process_time)
            shutil.rmtree(folder)
            row = dict(zip(("tiles", "people", "answers"), size, strict=True))
            row |= {name: f"{value:.1f}" for name, value in figures.items()}
            for line in [row, row.values()] if size == SIZES[0] else [row.values()]:
                print("".join(f"{cell:>12}" for cell in line), flush=True)


if __name__ == "__main__":
    main()
