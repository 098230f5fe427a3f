"""A map's objects as polygons. It is read in strips, and the pieces of each object are joined."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import shapes

from imagery.grid import Grid
from imagery.map_files import CONFIDENCE_BAND
from imagery.map_reading import MapFile
from imagery.masks import NODATA, Mask
from imagery.pixel_areas import PixelAreas
from imagery.vector_masks import is_background
from imagery.vectors import Shapes

SOURCE_BAND = "source"
BY_MODEL = 1  # In that band. Anything higher is from people.

Numbers = NDArray[np.int32]


@dataclass(frozen=True)
class Polygons:
    """Each is one object: pixels of one class that meet along their sides."""

    grid: Grid
    legend: Sequence[str]
    codes: Sequence[int]
    shapes: Shapes  # In columns and rows.
    classes: NDArray[np.int32]
    area: NDArray[np.float64]  # As `PixelAreas` counts it.
    confidence: NDArray[np.float64]  # The mean, from 0 to 1, or NaN for a plain mask.
    labelled: NDArray[np.float64]  # The share that people drew.


def polygons_of(
    file: MapFile, least_area: float = 0, progress: Callable[[float], None] = lambda _: None
) -> Polygons:
    """Of every class but a background."""
    areas, pieces, count = PixelAreas(file.grid), [], 0
    sums, joins = [], []
    above: Numbers = np.zeros((2, file.grid.width), np.int32)  # The last row's pieces and classes.
    for window in file.strips():
        classes, bands = file.read(window)
        numbers, found = objects_in(classes, first=int(is_background(file.legend[0])))
        where = np.flatnonzero(numbers)
        owners, sizes = numbers.ravel()[where] - 1, areas.of(window).ravel()[where]
        confidence, source = (bands.get(name) for name in (CONFIDENCE_BAND, SOURCE_BAND))
        measures = (
            1,
            classes.ravel()[where],
            np.nan if confidence is None else confidence.ravel()[where] / 100,
            np.nan if source is None else source.ravel()[where] > BY_MODEL,
        )
        sums.append(np.stack([np.bincount(owners, sizes * m, found) for m in measures], axis=1))
        pieces += outlines_of(numbers, found, window.top)
        first, last = (np.where(row, row + count, 0) for row in numbers[[0, -1]])
        meet = (first > 0) & (above[0] > 0) & (classes[0] == above[1])
        joins.append(np.unique([first[meet], above[0, meet]], axis=1) - 1)
        above, count = np.stack([last, classes[-1]]), count + found
        progress((window.top + window.height) / file.grid.height)

    ends = np.hstack(joins)
    graph = scipy.sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (count, count))
    objects, owners = scipy.sparse.csgraph.connected_components(graph, directed=False)
    area, *totals = (np.bincount(owners, x, objects).astype(float) for x in np.vstack(sums).T)
    kept = np.flatnonzero(area >= least_area)
    number, *means = (total[kept] / area[kept] for total in totals)
    whole = _joined(pieces, owners, kept)
    return Polygons(
        file.grid,
        file.legend,
        file.codes,
        whole,
        number.round().astype(np.int32),
        area[kept],
        *means,
    )


def objects_in(classes: Mask, first: int = 1) -> tuple[Numbers, int]:
    """Each pixel's object, numbered from 1, and how many there are."""
    numbers, count = np.zeros(classes.shape, np.int32), 0
    for value in range(first, int(classes.max(initial=0, where=classes != NODATA)) + 1):
        of_class, found = scipy.ndimage.label(is_class := classes == value)
        np.add(of_class, count, out=numbers, where=is_class)
        count += found
    return numbers, count


def outlines_of(numbers: Numbers, count: int, top: int = 0) -> list[shapely.Polygon]:
    """In the order of their numbers."""
    outlines = {}
    if count:
        for shape, number in shapes(numbers, numbers > 0, transform=Affine.translation(0, top)):
            shell, *holes = map(np.array, shape["coordinates"])
            outlines[int(number)] = shapely.Polygon(shell, holes)
    return [outlines[number] for number in range(1, count + 1)]


def _joined(pieces: Sequence[shapely.Polygon], owners: Numbers, kept: NDArray[np.intp]) -> Shapes:
    groups = defaultdict(list)
    for piece, owner in zip(pieces, owners.tolist(), strict=True):
        groups[owner].append(piece)
    whole = [groups[n][0] if len(groups[n]) == 1 else shapely.union_all(groups[n]) for n in kept]
    return np.array(whole, dtype=object)
