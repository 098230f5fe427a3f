"""How much ground each pixel covers, on the ellipsoid and not on the projection."""

import numpy as np
import scipy
from numpy.typing import NDArray

from imagery.grid import Grid, Window
from imagery.projection import DEGREES, GEOCENTRIC, reproject

KNOTS = 129  # Along each side. Between them, area is taken to change evenly.
HECTARE = 10_000


class PixelAreas:
    """In square metres. On a grid that is not tied to the Earth, each pixel counts as 1."""

    def __init__(self, grid: Grid) -> None:
        self._rows, self._columns = (
            np.linspace(0, side - 1, min(KNOTS, side)) for side in (grid.height, grid.width)
        )
        self._areas: NDArray[np.float64] = np.ones((len(self._rows), len(self._columns)))
        if grid.is_on_earth:
            self._areas = _measured(grid, *np.meshgrid(self._columns, self._rows))

    def of(self, window: Window) -> NDArray[np.float64]:
        down = _blend(self._rows, window.top, window.height)
        across = _blend(self._columns, window.left, window.width)
        near = np.flatnonzero(down.any(axis=0))
        return np.asarray(down[:, near] @ (self._areas[near] @ across.T))


def _measured(
    grid: Grid, columns: NDArray[np.float64], rows: NDArray[np.float64]
) -> NDArray[np.float64]:
    def in_space(right: float, down: float) -> NDArray[np.float64]:
        points = grid.place(np.dstack([columns + right, rows + down]))
        on_ground = np.dstack([reproject(points, grid.crs, DEGREES), np.zeros_like(rows)])
        return reproject(on_ground, "EPSG:4979", GEOCENTRIC)

    with np.errstate(invalid="ignore"):
        across, along = in_space(1, 0.5) - in_space(0, 0.5), in_space(0.5, 1) - in_space(0.5, 0)
        areas = np.linalg.norm(np.cross(across, along), axis=-1)
    # A grid may reach past the edge of the Earth.
    _, nearest = scipy.ndimage.distance_transform_edt(~np.isfinite(areas), return_indices=True)
    return np.asarray(areas[tuple(nearest)])


def _blend(knots: NDArray[np.floating], start: int, count: int) -> NDArray[np.float64]:
    """(count, knots) weights of a straight line between neighbouring knots."""
    spacing = knots[1] - knots[0] if len(knots) > 1 else 1
    distances = np.abs(np.arange(start, start + count)[:, None] - knots) / spacing
    return np.asarray((1 - distances).clip(0))
