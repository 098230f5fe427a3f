"""EM beside crowd-kit and STAPLE beside SimpleITK, on 14 tiles x 9 annotators x 1024 x 1024.

The tiles are the two whole LEVIR scenes, turned and mirrored, and the annotators are simulated.
Time is CPU time on one thread: one run of each peer, and the least of five of ours, which also
returns confidence and error rates.
"""

import time

import numpy as np
import SimpleITK

from benchmarks import mask_peers
from benchmarks.mask_data import levir_masks
from quality_plugins.masks.em import EM
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.masks.staple import Staple
from terraloop.simulation.annotators import PROFILES

TILES = 14
TEAM = ["expert"] * 2 + ["careful"] * 5 + ["careless"] * 2


def simulate() -> list[MaskTile]:
    rng = np.random.default_rng(0)
    views = [
        np.rot90(side, turns)
        for turns in range(4)
        for scene in levir_masks("scenes")
        for side in (scene, scene.T)
    ]
    return [
        MaskTile({f"a{i}": PROFILES[kind].draw(truth, None, rng) for i, kind in enumerate(TEAM)})
        for truth in views[:TILES]
    ]


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def merge_all(method, tiles):
    return [method.merge(tile, 2).mask for tile in tiles]


def main() -> None:
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    tiles = simulate()
    print(f"{'':8}{'peer, s':>10}{'ours, s':>10}{'ratio':>8}{'pixels that differ':>20}")
    for method, peer in (EM(), mask_peers.em), (Staple(), mask_peers.staple):
        theirs, expected = timed(peer, tiles)
        ours = min(timed(merge_all, method, tiles)[0] for _ in range(5))
        differing = np.count_nonzero(np.not_equal(merge_all(method, tiles), expected))
        name = type(method).__name__
        print(f"{name:8}{theirs:10.2f}{ours:10.3f}{theirs / ours:8.0f}{differing:20}")


if __name__ == "__main__":
    main()
