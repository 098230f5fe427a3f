"""Majority against EM with 3 to 18 real annotators on crowdseg. Draws the plot in the docs.

The measure is mean IoU over object and background, averaged over tasks and random teams.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.mask_data import crowd_tiles
from quality_plugins.accuracy import Accuracy, confusion
from quality_plugins.masks.em import EM
from quality_plugins.masks.majority import Majority
from quality_plugins.masks.pooled import Pooled
from quality_plugins.masks.protocol import MaskTile

SIZES = range(3, 19, 3)
DRAWS = 30
METHODS = {"majority": Majority(), "EM": EM(), "pooled": Pooled()}
PLOT = Path(__file__).parents[1] / "docs" / "images" / "majority-and-em.png"


def mean_ious(tiles, size: int, rng) -> np.ndarray:
    scores = []
    for tile in tiles:
        names = rng.permutation([*tile.answers])[:size].tolist()
        team = MaskTile({name: tile.answers[name] for name in names})
        masks = (method.merge(team, 2).mask for method in METHODS.values())
        scores.append([Accuracy.of(confusion(mask, tile.truth)).mean_iou for mask in masks])
    return np.mean(scores, axis=0)


def main() -> None:
    tiles, rng = crowd_tiles("crowdseg"), np.random.default_rng(0)
    scores = np.array([[mean_ious(tiles, size, rng) for _ in range(DRAWS)] for size in SIZES])
    means, errors = scores.mean(axis=1), scores.std(axis=1, ddof=1) / np.sqrt(DRAWS)
    print(f"{'annotators':12}" + "".join(f"{name:>10}" for name in METHODS))
    for size, row in zip(SIZES, means, strict=True):
        print(f"{size:<12}" + "".join(f"{score:10.4f}" for score in row))

    figure = Figure(figsize=(5.6, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, mean, error in zip(METHODS, means.T, errors.T, strict=True):
        axes.errorbar(SIZES, mean, error, marker="o", markersize=4, capsize=2, label=name)
    axes.set(xlabel="annotators per task", ylabel="mean IoU, ± standard error", xticks=SIZES)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    PLOT.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PLOT, dpi=100)


if __name__ == "__main__":
    main()
