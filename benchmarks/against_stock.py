"""Terraloop beside the stock recipe: F1 from an eighth of its training, and pre-labelling speed.

Pre-labelling goes from image files to Label Studio results. Terraloop's is the code that fills a
queue, on a real campaign. Both get every core, and the GPU if there is one.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from label_studio_sdk.converter.brush import mask2rle
from PIL import Image
from sqlalchemy import select

from benchmarks import stock
from benchmarks.mask_data import data_folder
from benchmarks.training import trained_f1
from campaign.folder import Campaign
from campaign.schema import Entry
from campaign.settings import Settings
from imagery.matching import match
from ml_backend.datasets import Dataset
from quality_plugins.accuracy import Accuracy, confusion
from sync import intake
from sync.loop import Loop
from sync.prelabels import propose
from sync.versions import import_file

ROUNDS = 3


def stock_f1(network, dataset):
    counts = sum(
        confusion(stock.predict(network, np.concatenate(tile.pixels.bands)), tile.mask)
        for tile in Dataset.open(dataset, "test").read("test")
    )
    return Accuracy.of(counts).f1


def stock_prelabels(network, folders):
    results = []
    for files in match(folders):
        stacked = np.dstack([np.asarray(Image.open(path)) for path in files.paths])
        mask = stock.predict(network, stacked.transpose(2, 0, 1))
        results.append(mask2rle(mask * np.uint8(255)))
    return results


def our_prelabels(loop, version):
    with loop.campaign.session() as session:
        masks = propose(loop, version, session.scalars(select(Entry)).all())
    return [loop.kind.learned.to_result(mask) for mask in masks.values()]


def tiles_a_second(prelabel, *arguments):
    start = time.perf_counter()
    return len(prelabel(*arguments)) / (time.perf_counter() - start)


def compare(dataset, minutes, seeds, scratch):
    model, folders = scratch / "model", [dataset / "test" / date for date in "AB"]
    ours = [
        trained_f1(dataset, model, "--minutes", minutes / 8, "--seed", seed)[0]
        for seed in range(seeds)
    ]
    print(f"{dataset.name}: F1 of Terraloop after {minutes / 8} min", np.round(ours, 3), flush=True)
    network = stock.train(dataset, minutes)
    print(f"  F1 of the stock recipe after {minutes} min {stock_f1(network, dataset):.3f}")

    loop = Loop.of(Campaign.create(scratch / "campaign", Settings(kind="change")))
    intake.add(loop, folders)
    contenders = (
        (our_prelabels, loop, import_file(loop, model)),
        (stock_prelabels, network, folders),
    )
    rates = np.max([[tiles_a_second(*c) for c in contenders] for _ in range(ROUNDS)], axis=0)
    print(f"  Tiles a second: {rates[0]:.1f} against {rates[1]:.1f}, {rates[0] / rates[1]:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["levir_cd", "cdd"])
    parser.add_argument("--minutes", type=float, default=4, help="of the stock recipe")
    parser.add_argument("--seeds", type=int, default=1, help="of Terraloop")
    options = parser.parse_args()
    for name in options.datasets:
        with tempfile.TemporaryDirectory() as scratch:
            compare(data_folder() / "imagery" / name, options.minutes, options.seeds, Path(scratch))


if __name__ == "__main__":
    main()
