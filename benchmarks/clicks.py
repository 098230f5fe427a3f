"""IoU after one, two and three clicks, and from a box, on the new buildings of LEVIR-CD.

As in the literature on interactive segmentation, a simulated person first clicks the middle of the
object, and then the middle of the largest error. Buildings that the tile's edge cuts are left out.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.mask_data import data_folder
from campaign.settings import Assist
from label_configs.outline_change import OutlineChange
from label_configs.prompts import Prompt
from label_configs.results import Tool
from label_configs.tracing import Pen
from ml_backend.assist import Outliner, View
from ml_backend.datasets import Dataset
from quality_plugins.accuracy import iou

SMALLEST, FROM_EACH_TILE = 100, 5
QUESTION, PEN = OutlineChange(""), Pen(Tool.BRUSH, "brush", "after", "Changed")


def buildings(mask, rng):
    objects, _ = ndimage.label(mask == 1)
    cut = {*objects[[0, -1]].ravel(), *objects[:, [0, -1]].ravel()}
    whole = [
        n
        for n, area in enumerate(np.bincount(objects.ravel()))
        if n and area >= SMALLEST and n not in cut
    ]
    return [objects == n for n in rng.permutation(whole)[:FROM_EACH_TILE]]


def next_click(truth, drawn):
    depth = np.maximum(
        *(ndimage.distance_transform_edt(x) for x in (truth & ~drawn, drawn & ~truth))
    )
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return (x + 0.5) / truth.shape[1], (y + 0.5) / truth.shape[0], bool(truth[y, x])


def scores(outliner, view, truth):
    def outline(clicks, box=None):
        return (
            QUESTION.from_result(outliner.outline(view, Prompt(1, PEN, clicks, box)), truth.shape)
            > 0
        )

    drawn, clicks, found = np.zeros_like(truth), [], []
    for _ in range(3):
        clicks.append(next_click(truth, drawn))
        found.append(iou(drawn := outline(clicks), truth))
    ((rows, columns),) = ndimage.find_objects(truth.view(np.uint8))
    box = np.array([columns.start, rows.start, columns.stop, rows.stop]) / np.tile(
        truth.shape[::-1], 2
    )
    return [*found, iou(outline([], tuple(box.tolist())), truth)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--tiles", type=int, default=1000)
    options = parser.parse_args()
    tiles = Dataset.open(data_folder() / "imagery" / "levir_cd", options.split).read(options.split)
    rng, rows = np.random.default_rng(0), []
    busy = [(tile, found) for tile in tiles if (found := buildings(tile.mask, rng))]
    with tempfile.TemporaryDirectory() as folder:
        outliner = Outliner(Assist().model, Path(folder))
        for number, (tile, found) in enumerate(busy[: options.tiles]):
            view = View(str(number), tile.pixels.bands[1].transpose(1, 2, 0).copy)
            rows += [scores(outliner, view, truth) for truth in found]
    print(f"{len(rows)} buildings{'mean':>12}{'median':>8}")
    for name, column in zip(
        ("1 click", "2 clicks", "3 clicks", "a box"), np.transpose(rows), strict=True
    ):
        print(f"{name:16}{column.mean():8.3f}{np.median(column):8.3f}")


if __name__ == "__main__":
    main()
