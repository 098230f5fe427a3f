"""Stratified random points on maps of any size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from imagery.any_mask import Classes
from imagery.grid import Window
from imagery.map_reading import MapFile, open_map
from imagery.pixel_areas import PixelAreas

Stratify = Callable[[MapFile, Window], NDArray[np.integer]]
"""Each pixel's stratum, or a higher number for one that is left out."""


@dataclass(frozen=True)
class Point:
    path: Path
    column: int
    row: int
    stratum: int


class Frame:
    """The ground that a sample stands for."""

    def __init__(
        self, paths: Sequence[Path], stratify: Stratify, strata: int, classes: Classes | None = None
    ) -> None:
        self._stratify, self._classes = stratify, classes
        self._strips: list[tuple[Path, Window]] = []
        by_strip = []
        for path in paths:
            with open_map(path, classes) as file:
                areas = PixelAreas(file.grid)
                for window in file.strips():
                    self._strips.append((path, window))
                    found = stratify(file, window).ravel(), areas.of(window).ravel()
                    by_strip.append(np.bincount(*found, minlength=strata)[:strata])
        self._by_strip = np.array(by_strip)
        self.areas: list[float] = self._by_strip.sum(axis=0).tolist()

    def draw(self, counts: Sequence[int], rng: np.random.Generator) -> list[Point]:
        """So many of each stratum, with replacement. A pixel's chance goes by its true area."""
        wanted = np.zeros(self._by_strip.shape, int)
        for stratum in np.flatnonzero(counts):
            shares = self._by_strip[:, stratum] / self.areas[stratum]
            wanted[:, stratum] = rng.multinomial(counts[stratum], shares)
        points = []
        needed = np.flatnonzero(wanted.any(axis=1))
        for path, indexes in groupby(needed, lambda index: self._strips[index][0]):
            with open_map(path, self._classes) as file:
                areas = PixelAreas(file.grid)
                for index in indexes:
                    window = self._strips[index][1]
                    strata, sizes = self._stratify(file, window), areas.of(window)
                    for stratum in np.flatnonzero(wanted[index]).tolist():
                        drawn = _pixels(strata == stratum, sizes, wanted[index, stratum], rng)
                        points += [Point(path, x, window.top + y, stratum) for y, x in drawn]
        return points


def _pixels(
    among: NDArray[np.bool_], sizes: NDArray[np.float64], count: int, rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Rows and columns. Drawing the row first spares a running sum over every pixel."""
    by_row = sizes.sum(axis=1, where=among)
    for row in rng.choice(len(by_row), count, p=by_row / by_row.sum()).tolist():
        along = sizes[row] * among[row]
        yield row, int(rng.choice(len(along), p=along / along.sum()))
