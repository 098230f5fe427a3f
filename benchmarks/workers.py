"""A campaign's map of a large pair, by one single-core worker and then by two.

The one is `terraloop export` without Redis. The two are the same command with Redis, and a
`terraloop worker --only chunks` that is running already. Each is held to a core of its own.
"""

import argparse
import filecmp
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.large_scene import LEVIR, write_scene
from campaign.broker import REDIS_URL
from campaign.folder import Campaign
from terraloop.serving.pulse import BEAT_SECONDS, pulses
from tests.support.databases import Redis
from tests.support.servers import COMMAND, eventually


def on_core(core, **variables):
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
    return {"env": environment, "preexec_fn": lambda: os.sched_setaffinity(0, [core])}


def run(*arguments, **options):
    """Seconds on the clock, and of the processor."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [*COMMAND, *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, sum(after[:2]) - sum(before[:2])


def prepare(folder, side):
    """The network takes as long whatever it has learned, so its training is short."""
    run("train", LEVIR.parent, "-o", model := folder / "model.safetensors", "--minutes", 0.05)
    run("-C", folder, "init")
    run("-C", folder, "add", *write_scene(folder, side)[:2])
    run("-C", folder, "models", "import", model)


def compare(folder):
    first, second, *_ = sorted(os.sched_getaffinity(0))
    maps = [folder / "one.tif", folder / "two.tif"]
    one, used = run("-C", folder, "export", maps[0], **on_core(first))
    print(f"one worker  {one:5.1f} s ({used:.1f} s of processor)", flush=True)
    with Redis() as redis:
        shared, campaign = {REDIS_URL: redis.url}, Campaign(folder)
        command = [*COMMAND, "-C", str(folder), "worker", "--only", "chunks"]
        with subprocess.Popen(command, **on_core(second, **shared)) as worker:
            try:
                eventually(lambda: pulses(campaign))
                two, used = run("-C", folder, "export", maps[1], **on_core(first, **shared))
                time.sleep(BEAT_SECONDS)
                helped = pulses(campaign)[0].jobs["chunk"]
            finally:
                worker.terminate()
    print(f"two workers {two:5.1f} s ({used:.1f} s of processor in the first)")
    print(f"the second did {helped.successes} rows in {helped.seconds:.1f} s")
    print(f"{one / two:.2f} times as fast; the same bytes: {filecmp.cmp(*maps, shallow=False)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=13_000, help="Of the pair, in pixels.")
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), parser.parse_args().side)
        compare(Path(folder))


if __name__ == "__main__":
    main()
