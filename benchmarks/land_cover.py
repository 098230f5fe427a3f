"""The chip classifier on EuroSAT, and four networks and their fusion on Stanford Background."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.commands import terraloop
from benchmarks.mask_data import data_folder
from ml_backend.datasets import Dataset
from ml_backend.segmentation import Segmentation
from ml_backend.validation import Trial

STANFORD = ("sky", "tree", "road", "grass", "water", "building", "mountain", "object")


def trained(name, options, *recipe):
    """The model, the tiles to judge it on, and the seconds that `terraloop train` took."""
    folder = data_folder() / "imagery" / name
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model")
        _, seconds = terraloop("train", folder, "-o", path, "--seed", 0, *recipe)
        model = Segmentation().load(path)
    return model, Dataset.open(folder, options.split).read(options.split), seconds


def chips(options):
    model, tiles, seconds = trained("eurosat_rgb", options, "--minutes", options.minutes or 1.5)
    print(f"accuracy {Trial.of(model, tiles).scores.accuracy:.3f}, after {seconds:.0f} s in all")


def photos(options):
    recipe = "--network", "fusion", "--minutes", options.minutes or 12, "--encoder", options.encoder
    fusion, tiles, _ = trained("stanford_background", options, *recipe)
    trials = {m.record.recipe.network: Trial.of(m, tiles) for m in (*fusion.members, fusion)}
    print("| Network | Accuracy | Mean IoU |", " | ".join(STANFORD), "|")
    for name, trial in trials.items():
        counts = trial.counts.sum(axis=0)
        each = counts.diagonal() / (counts.sum(0) + counts.sum(1) - counts.diagonal())
        figures = (f"{x:.3f}" for x in (trial.scores.accuracy, trial.scores.mean_iou, *each))
        print(f"| `{name}` |", " | ".join(figures), "|")
    for name, trial in trials.items():
        print(f"\n| `{name}` |", " | ".join(STANFORD), "|\n|" + " --- |" * (1 + len(STANFORD)))
        for truth, row in zip(STANFORD, trial.counts.sum(axis=0), strict=True):
            print(
                f"| {truth} |",
                " | ".join(map(str, np.rint(100 * row / row.sum()).astype(int))),
                "|",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["chips", "photos"])
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--encoder", default="mobilenetv2_100")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    {"chips": chips, "photos": photos}[options.kind](options)
