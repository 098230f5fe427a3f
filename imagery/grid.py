"""Where a raster's pixels lie, and how they are cut into tiles."""

import math
from dataclasses import dataclass
from itertools import pairwise
from types import EllipsisType
from typing import NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import NDArray
from rasterio.crs import CRS
from rasterio.warp import transform_bounds


class Window(NamedTuple):
    """A rectangle of pixels."""

    left: int
    top: int
    width: int
    height: int

    def contains(self, other: "Window") -> bool:
        return (
            self.left <= other.left <= self.left + self.width - other.width
            and self.top <= other.top <= self.top + self.height - other.height
        )

    def within(self, outer: "Window") -> tuple[EllipsisType, slice, slice]:
        """Where it is in an array that holds `outer`."""
        top, left = self.top - outer.top, self.left - outer.left
        return ..., slice(top, top + self.height), slice(left, left + self.width)


class Footprint(NamedTuple):
    """A box in degrees. Across the antimeridian, `east` runs past 180."""

    west: float
    south: float
    east: float
    north: float

    def overlaps(self, other: "Footprint") -> bool:
        return (self.south < other.north and other.south < self.north) and any(
            self.west < other.east + turn and other.west + turn < self.east
            for turn in (-360, 0, 360)
        )

    def __str__(self) -> str:
        def place(longitude: float, latitude: float) -> str:
            return (
                f"{abs(longitude):.2f}{'E' if longitude >= 0 else 'W'} "
                f"{abs(latitude):.2f}{'N' if latitude >= 0 else 'S'}"
            )

        return f"{place(self.west, self.south)} to {place(self.east, self.north)}"


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    transform: Affine
    crs: CRS | None

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def is_plain(self) -> bool:
        """True for an ordinary picture, which says nothing of where it lies."""
        return self.crs is None and bool(self.transform.is_identity)

    @property
    def is_on_earth(self) -> bool:
        return self.crs is not None and bool(self.crs.is_geographic or self.crs.is_projected)

    def place(self, pixels: NDArray[np.float64]) -> NDArray[np.float64]:
        """(..., 2) columns and rows as coordinates in its system."""
        matrix = np.reshape(self.transform[:6], (2, 3))
        return np.asarray(pixels @ matrix[:, :2].T + matrix[:, 2])

    def nearest(self, window: Window) -> Window:
        """The part of a window that is on the grid, and at least the pixel nearest to it."""
        left = min(max(window.left, 0), self.width - 1)
        top = min(max(window.top, 0), self.height - 1)
        right = min(window.left + window.width, self.width)
        bottom = min(window.top + window.height, self.height)
        return Window(left, top, max(right - left, 1), max(bottom - top, 1))

    def crop(self, window: Window) -> "Grid":
        shift = Affine.identity() if self.is_plain else Affine.translation(window.left, window.top)
        return Grid(window.width, window.height, self.transform @ shift, self.crs)

    def footprint(self) -> Footprint | None:
        """None where the grid is not tied to the Earth."""
        if not self.is_on_earth:
            return None
        corners = [self.transform @ (x, y) for x in (0, self.width) for y in (0, self.height)]
        xs, ys = zip(*corners, strict=True)
        west, south, east, north = transform_bounds(
            self.crs, "EPSG:4326", min(xs), min(ys), max(xs), max(ys)
        )
        if not math.isfinite(west + south + east + north):  # It reaches into space.
            return Footprint(-180, -90, 180, 90)
        return Footprint(west, south, east if east >= west else east + 360, north)

    def tiles(self, size: int) -> list[Window]:
        """Windows of about `size` pixels a side that cover the grid once, in reading order.

        The remainder is shared among the tiles, so that no edge is left with slivers.
        """

        def spans(length: int) -> list[tuple[int, int]]:
            count = max(1, round(length / size))
            return list(pairwise(length * i // count for i in range(count + 1)))

        return [
            Window(left, top, right - left, bottom - top)
            for top, bottom in spans(self.height)
            for left, right in spans(self.width)
        ]
