"""Reading one of our maps, or any mask, as class numbers."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from imagery.any_mask import AnyMask, Classes, open_any_mask
from imagery.class_maps import count_classes, open_labels
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.map_files import LEGEND_TAG, numbered_legend
from imagery.masks import NODATA, Mask
from imagery.raster import CLASS_BAND, Raster, open_raster

STRIP_PIXELS = 8 * 2**20


class MapFile:
    """One of our maps, or any mask."""

    def __init__(self, raster: Raster, classes: AnyMask, legend: Sequence[str]) -> None:
        self.grid, self.legend = raster.grid, legend
        self._saved_as = list(map(int, json.loads(raster.tags.get(LEGEND_TAG, "{}"))))
        self._raster, self._classes = raster, classes

    @property
    def codes(self) -> Sequence[int]:
        """The number that each class goes by. Plain change is 1, though it is saved as 255."""
        return range(len(self.legend)) if self._saved_as in ([], [0, 255]) else self._saved_as

    def strips(self) -> list[Window]:
        width, height = self.grid.width, self.grid.height
        rows = max(1, STRIP_PIXELS // width)
        return [Window(0, top, width, min(rows, height - top)) for top in range(0, height, rows)]

    def read(self, window: Window) -> tuple[Mask, dict[str, Mask]]:
        """The classes, and a map's other bands by name."""
        if self._raster.band_names[0] != CLASS_BAND or LEGEND_TAG not in self._raster.tags:
            return self._classes.read(window), {}
        (values, *others), valid = self._raster.read(window)
        numbers = np.zeros(2**16, np.uint8)
        numbers[self._saved_as] = range(len(self._saved_as))
        classes = numbers.take(values)
        percents = (band.astype(np.uint8, copy=False) for band in others)
        named = dict(zip(self._raster.band_names[1:], percents, strict=True))
        return np.where(valid, classes, np.uint8(NODATA)), named


@contextmanager
def open_map(path: Path, classes: Classes | None = None) -> Iterator[MapFile]:
    """`classes` are those that someone else's map is known to have."""
    with open_raster(path) as raster:
        if LEGEND_TAG in raster.tags:
            legend = list(json.loads(raster.tags[LEGEND_TAG]).values())
            if (
                classes
                and legend != list(classes.names)
                and legend != numbered_legend(len(classes.names))
            ):
                raise ImageryError(f"{path} maps {', '.join(legend)}. Set the legend to those.")
        elif classes:
            with open_any_mask(path, None, classes) as file:
                yield MapFile(raster, file, classes.names)
            return
        else:
            legend = numbered_legend(count_classes([path]))
        with open_labels(path, len(legend)) as numbered:
            yield MapFile(raster, numbered, legend)
