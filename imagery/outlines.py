"""Whether two tiles show the same ground, whatever their grids."""

from collections.abc import Iterator, Sequence

import numpy as np

from imagery.grid import Grid, Window
from imagery.projection import DEGREES, reproject

Outline = list[list[float]]
"""Four corners in turn, as longitude and latitude."""

INSET = 0.5  # Pixels. Tiles that only touch share no ground.


def outlines(grid: Grid, windows: Sequence[Window]) -> list[Outline | None]:
    """None where the grid is not tied to the Earth, or a window reaches past its edge."""
    if not grid.is_on_earth:
        return [None] * len(windows)
    left, top, width, height = np.reshape(windows, (-1, 4)).T[..., None]
    columns = left + INSET + (width - 2 * INSET) * np.array([0, 1, 1, 0])
    rows = top + INSET + (height - 2 * INSET) * np.array([0, 0, 1, 1])
    corners = reproject(grid.place(np.dstack([columns, rows])), grid.crs, DEGREES)
    is_on_earth = np.asarray(np.isfinite(corners).all(axis=(1, 2)))
    corners[is_on_earth, :, 0] = np.unwrap(corners[is_on_earth, :, 0], period=360)
    return [
        four.tolist() if fits else None for four, fits in zip(corners, is_on_earth, strict=True)
    ]


class Ground:
    """The ground that some outlines cover."""

    def __init__(self, outlines: Sequence[Outline]) -> None:
        self._corners = np.reshape(outlines, (-1, 4, 2))
        self._centres = self._corners.mean(axis=1)
        self._reach = np.ptp(self._corners, axis=1)

    def overlaps(self, other: Outline) -> bool:
        return next(self.overlapping(other), None) is not None

    def overlapping(self, other: Outline) -> Iterator[int]:
        own = np.array(other)
        gap = self._centres - own.mean(axis=0)
        turns = np.round(gap / 360) * (360, 0)  # Across the antimeridian.
        near = (np.abs(gap - turns) <= self._reach + np.ptp(own, axis=0)).all(axis=1)
        for index in np.flatnonzero(near).tolist():
            corners = self._corners[index] - turns[index]
            # Two convex shapes are apart just when their shadows along some edge's normal are.
            edges = np.vstack([shape - np.roll(shape, 1, axis=0) for shape in (own, corners)])
            ours, theirs = (shape @ (edges[:, ::-1] * (1, -1)).T for shape in (own, corners))
            if not ((ours.max(0) < theirs.min(0)) | (theirs.max(0) < ours.min(0))).any():
                yield index
