"""Whether two tiles show the same ground, whatever their grids."""

from collections.abc import Sequence

import numpy as np
from rasterio._err import CPLE_BaseError
from rasterio.warp import transform

from imagery.grid import Grid

Outline = list[list[float]]
"""Four corners in turn, as longitude and latitude."""

INSET = 0.5  # Pixels. Tiles that only touch share no ground.


def outline(grid: Grid) -> Outline | None:
    """None where the grid is not tied to the Earth, or reaches past its edge into space."""
    if not grid.is_on_earth:
        return None
    right, bottom = grid.width - INSET, grid.height - INSET
    corners = [(INSET, INSET), (right, INSET), (right, bottom), (INSET, bottom)]
    xs, ys = zip(*(grid.transform @ corner for corner in corners), strict=True)
    try:
        longitudes, latitudes = transform(grid.crs, "EPSG:4326", xs, ys)
    except CPLE_BaseError:
        return None
    if not np.isfinite([longitudes, latitudes]).all():
        return None
    return [
        [float(x), y] for x, y in zip(np.unwrap(longitudes, period=360), latitudes, strict=True)
    ]


class Ground:
    """The ground that some outlines cover."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        self._corners = np.reshape(outlines, (-1, 4, 2))
        self._centres = self._corners.mean(axis=1)
        self._reach = np.ptp(self._corners, axis=1)

    def overlaps(self, other: Outline) -> bool:
        own = np.array(other)
        gap = self._centres - own.mean(axis=0)
        turns = np.round(gap / 360) * (360, 0)  # Across the antimeridian.
        near = (np.abs(gap - turns) <= self._reach + np.ptp(own, axis=0)).all(axis=1)
        for corners in self._corners[near] - turns[near, None]:
            # Two convex shapes are apart just when their shadows along some edge's normal are.
            edges = np.vstack([shape - np.roll(shape, 1, axis=0) for shape in (own, corners)])
            ours, theirs = (shape @ (edges[:, ::-1] * (1, -1)).T for shape in (own, corners))
            if not ((ours.max(0) < theirs.min(0)) | (theirs.max(0) < ours.min(0))).any():
                return True
        return False
