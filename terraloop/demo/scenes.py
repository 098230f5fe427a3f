"""Generated aerial scenes of farmland where houses come and go.

The two dates also differ in ways that are not change: season, crops, sun and a slight shift.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from rasterio.crs import CRS

from imagery.grid import Grid
from imagery.writing import mask_strip, write_raster

Colour = tuple[int, int, int]
Point = tuple[float, float]

FIELD = 170  # Pixels a side, at half a metre each.
ROOFS = [(168, 84, 62), (196, 192, 184), (92, 96, 104), (142, 104, 84), (222, 218, 208)]
MISREGISTRATION = (1.3, -0.8)


@dataclass(frozen=True)
class Season:
    crops: list[Colour]
    leaves: Colour
    shadow: Point  # How far a shadow falls.


SUMMER = Season(
    [(88, 122, 58), (112, 138, 66), (72, 104, 56), (158, 152, 86)], (40, 76, 40), (3, 3)
)
AUTUMN = Season(
    [(146, 122, 84), (118, 96, 72), (168, 150, 104), (104, 116, 70)], (112, 84, 42), (-5, 7)
)


@dataclass(frozen=True)
class House:
    corners: NDArray[np.float64]  # (4, 2)
    roof: Colour
    stands: tuple[bool, bool]  # Before and after.


@dataclass(frozen=True)
class Land:
    fields: list[NDArray[np.float64]]
    roads: list[NDArray[np.float64]]
    trees: NDArray[np.float64]  # (trees, 3): x, y and radius.
    houses: list[House]


def generate(folder: Path, side: int = 4096, seed: int = 0) -> tuple[Path, Path, Path]:
    """Write before, after and truth as GeoTIFFs of `side` pixels, and give their paths."""
    rng = np.random.default_rng(seed)
    land = survey(side, rng)
    grid = grid_of(side)
    paths = tuple(folder / part / "generated.tif" for part in ("before", "after", "truth"))
    for date, season in enumerate((SUMMER, AUTUMN)):
        bands = np.moveaxis(photograph(land, date, season, side, rng), -1, 0)
        write_raster(paths[date], grid, [(bands, np.ones((side, side), bool))])

    truth = Image.new("L", (side, side))
    for house in land.houses:
        if house.stands[0] != house.stands[1]:
            ImageDraw.Draw(truth).polygon(points(house.corners), 1)
    write_raster(paths[2], grid, [mask_strip(np.asarray(truth), classes=2)])
    return paths[0], paths[1], paths[2]


def grid_of(side: int) -> Grid:
    """In the open Atlantic, so that nobody takes it for a real place."""
    return Grid(side, side, Affine(0.5, 0, 500_000, 0, -0.5, 3_300_000), CRS.from_epsg(32624))


def survey(side: int, rng: np.random.Generator) -> Land:
    steps = np.arange(-FIELD, side + 2 * FIELD, FIELD)
    posts = np.stack(np.meshgrid(steps, steps), -1) + rng.normal(
        0, FIELD / 9, (len(steps),) * 2 + (2,)
    )
    cells = range(len(steps) - 1)
    fields = [posts[[r, r, r + 1, r + 1], [c, c + 1, c + 1, c]] for r in cells for c in cells]
    roads = [*posts[1::3], *posts.swapaxes(0, 1)[2::3]]

    hedges = [
        field[0] + (field[1] - field[0]) * along + rng.normal(0, 3, 2)
        for field in fields
        if rng.random() < 0.5
        for along in rng.random(rng.integers(3, 14))
    ]
    trees = np.column_stack([np.reshape(hedges, (-1, 2)), rng.uniform(4, 9, len(hedges))])
    houses = [house for field in fields if rng.random() < 0.45 for house in _estate(field, rng)]
    return Land(fields, roads, trees, houses)


def _estate(field: NDArray[np.float64], rng: np.random.Generator) -> list[House]:
    """Houses on a field's plots, square to its edge. Most estates stay as they are."""
    (dx, dy), built = field[1] - field[0], rng.choice([0, 0.3, 0.9], p=[0.45, 0.3, 0.25])
    turn = np.array([[dx, dy], [-dy, dx]]) / math.hypot(dx, dy)
    houses = []
    for plot in rng.permutation(9)[: rng.integers(2, 9)]:
        centre = field.mean(axis=0) + (np.array(divmod(plot, 3)) - 1) * FIELD / 4 @ turn
        half = rng.uniform(10, 17), rng.uniform(7, 12)
        corners = centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half @ turn
        is_new = rng.random() < built
        stands = not is_new, is_new or rng.random() > 0.03
        houses.append(House(corners, ROOFS[rng.integers(len(ROOFS))], stands))
    return houses


def photograph(
    land: Land,
    date: int,
    season: Season,
    side: int,
    rng: np.random.Generator,
    crops: NDArray[np.int64] | None = None,
) -> NDArray[np.uint8]:
    """`crops` are each field's, where they are not to be drawn at random."""
    picture = Image.new("RGB", (side, side))
    pen = ImageDraw.Draw(picture, "RGBA")
    # Drawn in the truth's place on the after date, which is the one that people draw on.
    shift = np.array(MISREGISTRATION) * (1 - date)
    shade = (10, 14, 24, 130)
    for index, field in enumerate(land.fields):
        sown = rng.integers(len(season.crops)) if crops is None else crops[index]
        crop = season.crops[sown] + rng.integers(-9, 10, 3)
        pen.polygon(points(field + shift), tuple(crop.tolist()), (70, 76, 52))
        for along in np.linspace(0, 1, rng.integers(0, 30)):
            furrow = field[[0, 3]] + (field[[1, 2]] - field[[0, 3]]) * along
            pen.line(points(furrow + shift), (0, 0, 0, 16), 2)
    for road in land.roads:
        pen.line(points(road + shift), (150, 146, 138), 8, "curve")
    for x, y, radius in land.trees:
        pen.circle(
            (x + shift[0] + season.shadow[0], y + shift[1] + season.shadow[1]), radius, shade
        )
    for x, y, radius in land.trees:
        leaves = season.leaves + rng.integers(-12, 13, 3)
        pen.circle((x + shift[0], y + shift[1]), radius, tuple(leaves.tolist()))
    for house in land.houses:
        if house.stands[date]:
            corners = house.corners + shift
            pen.polygon(points(corners + season.shadow), shade)
            pen.polygon(points(corners), house.roof)
            ridge = (corners[[1, 0]] + corners[[2, 3]]) / 2
            pen.polygon(points(np.vstack([corners[:2], ridge])), (0, 0, 0, 45))

    patches = Image.fromarray(rng.integers(0, 24, (side // 24 + 1,) * 2, np.uint8))
    texture = np.asarray(patches.resize((side, side), Image.Resampling.BICUBIC), np.int16)
    texture = texture + rng.integers(-18, -5, (side, side), np.int16)
    soft = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.7)))
    return np.asarray((soft + texture[..., None]).clip(0, 255), np.uint8)


def points(corners: NDArray[np.float64]) -> list[Point]:
    return [(x, y) for x, y in corners.tolist()]
