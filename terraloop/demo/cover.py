"""Generated land cover: one aerial scene with its truth, and a map of it that is partly wrong."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from imagery.masks import Mask
from imagery.writing import mask_strip, write_raster
from terraloop.demo.scenes import SUMMER, Land, grid_of, photograph, points, survey

FIELDS = {
    "Grass #a6d96a": (84, 124, 60),
    "Cropland #ffd92f": (176, 164, 84),
    "Bare soil #bf812d": (128, 98, 72),
    "Water #1f78b4": (56, 88, 118),
}
LEGEND = (*FIELDS, "Trees #1b7837", "Road #6a5acd", "Building #e6194b")
WRONG = 0.3  # Of the prior map's fields.


def generate(folder: Path, side: int = 3072, *, only_fields: bool = False) -> list[Path]:
    """The paths of the scene, its true classes and the prior map."""
    rng, grid = np.random.default_rng(0), grid_of(side)
    land = survey(side, rng)
    crops = rng.choice(len(FIELDS), len(land.fields), p=[0.35, 0.3, 0.2, 0.15])
    guessed = np.where(rng.random(len(crops)) < WRONG, rng.permutation(crops), crops)
    season = replace(SUMMER, crops=list(FIELDS.values()))
    bands = np.moveaxis(photograph(land, 1, season, side, rng, crops), -1, 0)
    paths = [folder / part / "generated-2026-06-15.tif" for part in ("image", "truth", "prior")]
    write_raster(paths[0], grid, [(bands, np.ones((side, side), bool))])
    for path, classes, is_bare in ((paths[1], crops, only_fields), (paths[2], guessed, True)):
        write_raster(path, grid, [mask_strip(_classes(land, classes, side, is_bare), len(LEGEND))])
    return paths


def _classes(land: Land, crops: NDArray[np.int64], side: int, only_fields: bool) -> Mask:
    pen = ImageDraw.Draw(mask := Image.new("L", (side, side)))
    for field, crop in zip(land.fields, crops.tolist(), strict=True):
        pen.polygon(points(field), crop)
    if not only_fields:
        tree, road, building = range(len(FIELDS), len(LEGEND))
        for line in land.roads:
            pen.line(points(line), road, 8, "curve")
        for x, y, radius in land.trees:
            pen.circle((x, y), radius, tree)
        for house in (house for house in land.houses if house.stands[1]):
            pen.polygon(points(house.corners), building)
    return np.asarray(mask)
