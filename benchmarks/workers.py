"""A campaign's map of a large pair, by one single-core worker and then by two.

The one is this process, without Redis. The two are this process and `terraloop worker --only
chunks`. Each is held to a core of its own, and is running before the clock starts.
"""

import argparse
import filecmp
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.commands import terraloop
from benchmarks.large_scene import LEVIR, write_scene
from campaign.broker import REDIS_URL
from campaign.folder import Campaign
from imagery.map_outputs import Output
from sync.loop import Loop
from sync.maps import campaign_maps, scenes_named
from terraloop.serving.pulse import BEAT_SECONDS, pulses
from tests.support.databases import Redis
from tests.support.servers import COMMAND, eventually


def prepare(folder, side):
    """The network takes as long whatever it has learned, so its training is short."""
    model = folder / "model.safetensors"
    for arguments in (
        ["train", LEVIR.parent, "-o", model, "--minutes", "0.05"],
        ["init"],
        ["add", *write_scene(folder, side)[:2]],
        ["models", "import", model],
    ):
        subprocess.run([*COMMAND, "-C", folder, *arguments], check=True, stdout=subprocess.DEVNULL)


def seconds_to_map(loop, path):
    shutil.rmtree(loop.campaign.cache("maps"), ignore_errors=True)
    began = time.perf_counter()
    with loop.campaign.session() as session:
        Output(path).save(campaign_maps(loop, session, scenes_named(session)))
    return time.perf_counter() - began


def compare(folder):
    first, second, *_ = sorted(os.sched_getaffinity(0))
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    loop, maps = Loop.of(Campaign(folder)), [folder / "one.tif", folder / "two.tif"]
    loop.model(1)
    command = [*COMMAND, "-C", folder, "worker", "--only", "chunks"]
    with Redis() as redis:
        os.sched_setaffinity(0, [second])
        with subprocess.Popen(command, env=os.environ | {REDIS_URL: redis.url}) as worker:
            try:
                os.sched_setaffinity(0, [first])
                eventually(lambda: pulses(loop.campaign))
                one = seconds_to_map(loop, maps[0])
                os.environ[REDIS_URL] = redis.url
                two = seconds_to_map(loop, maps[1])
                # The map is there, so this is all that the command adds to it.
                _, start = terraloop("-C", folder, "export", maps[1])
                time.sleep(BEAT_SECONDS)
                helped = pulses(loop.campaign)[0].jobs["chunk"]
            finally:
                worker.terminate()
    print(f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast")
    print(f"with a command's {start:.1f} s to start: {(one + start) / (two + start):.2f} times")
    print(f"the second did {helped.successes} rows in {helped.seconds:.1f} s")
    print(f"the same bytes: {filecmp.cmp(*maps, shallow=False)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=12_000, help="Of the pair, in pixels.")
    side = parser.parse_args().side
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder), side)
        compare(Path(folder))


if __name__ == "__main__":
    main()
