"""Terraloop beside the stock recipe: F1 from an eighth of its training, and pre-labelling speed.

Pre-labelling goes from image files to Label Studio results. Terraloop's is the code that fills a
queue, on a real campaign. All get the same cores, and the GPU if there is one.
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

ROUNDS = 2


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


def compare(dataset, minutes, scratch):
    folders = [dataset / "test" / date for date in "AB"]
    network = stock.train(dataset, minutes)
    rows = {"stock": (minutes, stock_f1(network, dataset))}
    contenders = [(stock_prelabels, network, folders)]
    for name in ("light", "fast"):
        model = scratch / f"{name}.safetensors"
        options = "--minutes", minutes / 8, "--network", name, "--seed", 0
        rows[name] = minutes / 8, trained_f1(dataset, model, *options)[0]
        settings = Settings(kind="change", training={"network": name})
        loop = Loop.of(Campaign.create(scratch / name, settings))
        intake.add(loop, folders)
        contenders.append((our_prelabels, loop, import_file(loop, model)))

    rates = np.max([[tiles_a_second(*c) for c in contenders] for _ in range(ROUNDS)], axis=0)
    for (name, (trained, f1)), rate in zip(rows.items(), rates, strict=True):
        speed = f"{rate:5.1f} tiles a second, {rate / rates[0]:4.1f}x"
        print(f"{dataset.name:9}{name:6}{trained:4} minutes   F1 {f1:.3f}   {speed}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["levir_cd", "cdd"])
    parser.add_argument("--minutes", type=float, default=4, help="of the stock recipe")
    options = parser.parse_args()
    for name in options.datasets:
        with tempfile.TemporaryDirectory() as scratch:
            compare(data_folder() / "imagery" / name, options.minutes, Path(scratch))


if __name__ == "__main__":
    main()
