"""Masks of several classes, whose pixel values are class numbers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.masks import NODATA, Mask, MaskFile
from imagery.raster import Placed, open_raster

MOST_CLASSES = 64
"""Higher values are more likely the soft edges of a 0/255 mask than class numbers."""

WINDOW = 2048


class ClassMapFile(MaskFile):
    def read(self, window: Window | None = None) -> Mask:
        """Class numbers from 0, the background. 255 and any other nodata become NODATA."""
        raster = self.raster
        bands, valid = raster.read(window or raster.grid.whole)
        valid |= raster.nodata == 0 and not raster.is_warped
        if (bands != bands[0])[:, valid].any():
            raise ImageryError(
                f"{raster.name} has several colours. Save it as one band of class numbers."
            )
        values = np.where(valid, bands[0].astype(np.float32), NODATA)
        is_class = (values >= 0) & (values < MOST_CLASSES) & (values == np.floor(values))
        if (strays := values[~is_class & (values != NODATA)]).size:
            raise ImageryError(
                f"{raster.name} holds the value {strays.min():g}. Save masks as 0 and 255, without "
                f"soft edges, or as class numbers below {MOST_CLASSES}, with {NODATA} for nodata."
            )
        return values.astype(np.uint8)


@contextmanager
def open_labels(path: Path, classes: int, onto: Placed | None = None) -> Iterator[MaskFile]:
    """As `open_mask`, for any number of classes. 255 is the object of two, but nodata of more."""
    with open_raster(path, onto, is_mask=True) as raster:
        yield (MaskFile if classes == 2 else ClassMapFile)(raster)


def class_numbers(paths: Sequence[Path]) -> set[int]:
    """The classes in files that belong together: 0 and 1 if all of them read as plain masks."""
    try:
        for _ in _windows(paths, 2):
            pass
    except ImageryError:
        counts = sum(np.bincount(m.ravel(), minlength=256) for m in _windows(paths, MOST_CLASSES))
        return set(np.flatnonzero(counts).tolist()) - {NODATA}
    return {0, 1}


def count_classes(paths: Sequence[Path]) -> int:
    """How many classes a model of these labels has, counting class 0 as the background."""
    numbers = class_numbers(paths)
    if numbers == {1, 2}:
        raise ImageryError(
            f"The masks in {paths[0].parent} hold only 1 and 2, so neither is plainly the "
            "background. Save the background as 0."
        )
    return max(numbers | {1}) + 1


def _windows(paths: Sequence[Path], classes: int) -> Iterator[Mask]:
    for path in paths:
        with open_labels(path, classes) as file:
            yield from map(file.read, file.raster.grid.tiles(WINDOW))
