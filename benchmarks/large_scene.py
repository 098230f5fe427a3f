"""`add`, `predict` and `polygons` on a large pair, made by repeating a real one.

The time is split into that of the network alone and the rest, and the map is searched for seams.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine

from benchmarks import commands
from benchmarks.mask_data import data_folder
from campaign.folder import Campaign
from imagery.masks import read_mask
from imagery.scene import Pixels, open_scene
from ml_backend.mapping import OVERLAP, spans
from ml_backend.segmentation import Segmentation
from sync import cycle
from sync.channels.memory import MemoryChannel
from sync.loop import Loop
from sync.pictures import picture

LEVIR = data_folder() / "imagery" / "levir_cd" / "scenes"


def real_pair(name):
    with open_scene([LEVIR / date / f"{name}.png" for date in "AB"]) as scene:
        return scene.read()


def write_scene(folder, side):
    """Before, after and the truth, tiled and compressed. One date needs resampling, as it did."""
    profile = {"crs": "EPSG:32614", "transform": Affine(0.5, 0, 6e5, 0, -0.5, 3.3e6)}
    profile |= {"tiled": True, "compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
    paths = [folder / f"{name}.tif" for name in ("before", "after", "truth")]
    truth = 255 * read_mask(LEVIR / "label" / "s444.png")[None]
    for path, bands in zip(paths, [*real_pair("s444").bands, truth], strict=True):
        row = np.tile(bands, side // 1024 + 1)[..., :side]
        with rasterio.open(
            path, "w", "GTiff", side, side, len(bands), dtype="uint8", **profile
        ) as file:
            for top in range(0, side, 1024):
                part = row[:, : side - top]
                file.write(part, window=((top, top + part.shape[1]), (0, side)))
    return paths


def measured(*arguments):
    result, seconds, peak = commands.measured(*arguments)
    print(f"  {arguments[0]:9}{seconds:6.1f} s {peak:5.2f} GB  {result}", flush=True)
    return seconds


def first_task(folder):
    start, loop, channel = time.perf_counter(), Loop.of(Campaign(folder)), MemoryChannel()
    cycle.sync(loop, channel)
    channel.people.append("ann@simulated.example")
    cycle.sync(loop, channel)
    assert picture(loop, channel.waiting_for(channel.people[-1])[0].offer.key, "after")
    print(f"  then {time.perf_counter() - start:.1f} s to the first task's picture")


def bare_speed(model, side):
    """Pixels a second through the model, from memory to probabilities."""
    whole = real_pair("s444")
    tile = Pixels(whole.bands[..., :side, :side].copy(), whole.valid[:side, :side])
    list(model.predict([tile] * 8))
    count, start = 2 * (25_000_000 // side**2), time.perf_counter()
    assert sum(1 for _ in model.predict([tile] * count)) == count
    return count * side**2 / (time.perf_counter() - start)


def seams(model, path):
    """Against one pass over a whole scene: the share of pixels that differ, in overlaps and out."""
    files = [LEVIR / date / "s418.png" for date in "AB"]
    measured("predict", path, *files, "-o", out := path.with_name("seams.tif"))
    with rasterio.open(out) as file:
        differs = (file.read(1) > 0) != next(model.predict([real_pair("s418")])).mask
    out.unlink()
    near = np.zeros(differs.shape, bool)
    for start, _ in spans(1024, model.window)[1:]:
        near[start : start + OVERLAP] = near[:, start : start + OVERLAP] = True
    print(
        f"differing: {differs[near].mean():.3%} in overlaps, {differs[~near].mean():.3%} elsewhere"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="From `terraloop train` on LEVIR-CD.")
    parser.add_argument("--sides", type=int, nargs="+", default=[6325, 20_000])
    options = parser.parse_args()
    model = Segmentation().load(options.model)
    seams(model, options.model)
    for side in options.sides:
        print(f"{side} x {side}")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            *pair, _ = write_scene(folder, side)
            subprocess.run(["terraloop", "init"], cwd=folder, check=True, capture_output=True)
            os.chdir(folder)
            measured("add", *pair)
            first_task(folder)
            seconds = measured("predict", options.model, *pair, "-o", "map.tif")
            measured("polygons", "map.tif", "-o", "map.gpkg")
        seen = sum(length for _, length in spans(side, model.window)) ** 2
        tiles, windows = bare_speed(model, 256), bare_speed(model, model.window)
        print(
            f"  mapped {side**2 / seconds / 1e6:.1f} Mpx/s, {seen / seconds / 1e6:.1f} overlapped"
        )
        print(f"  bare {tiles / 1e6:.1f} on tiles of 256, {windows / 1e6:.1f} on windows")


if __name__ == "__main__":
    main()
