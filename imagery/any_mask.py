"""Labels in whichever form the admin has them, on a scene's grid."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from imagery.class_maps import open_labels
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.masks import NODATA, Mask
from imagery.raster import Placed, Raster, open_raster
from imagery.vector_masks import VectorMask
from imagery.vectors import is_vector


class Classes(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    @property
    def codes(self) -> Sequence[int]:
        """What stands for each in a file, or none if that is its place among them."""

    def number_of(self, text: str) -> int | None: ...


class AnyMask(Protocol):
    def read(self, window: Window) -> Mask: ...


@contextmanager
def open_any_mask(path: Path, scene: Placed | None, classes: Classes) -> Iterator[AnyMask]:
    """Without a scene, a raster is read on its own grid."""
    if is_vector(path) and scene:
        yield VectorMask(path, scene, classes.names, classes.number_of)
    elif classes.codes:
        with open_raster(path, scene, is_mask=True) as raster:
            yield _Coded(raster, classes)
    else:
        with open_labels(path, len(classes.names), scene) as file:
            yield _Numbered(path, file, classes.names)


class _Numbered:
    def __init__(self, path: Path, file: AnyMask, names: Sequence[str]) -> None:
        self._path, self._file, self._names = path, file, names

    def read(self, window: Window) -> Mask:
        mask = self._file.read(window)
        if (highest := mask.max(initial=0, where=mask != NODATA)) >= len(self._names):
            raise ImageryError(
                f"{self._path} holds class {highest}, but there are {len(self._names) - 1} labels. "
                f"Number them from 1, in this order: {', '.join(self._names[1:])}."
            )
        return mask


class _Coded:
    def __init__(self, raster: Raster, classes: Classes) -> None:
        self._raster, self._classes = raster, classes

    def read(self, window: Window) -> Mask:
        (values, *_), valid = self._raster.read(window)
        mask = np.full(values.shape, NODATA, np.uint8)
        for number, code in enumerate(self._classes.codes):
            mask[valid & (values == code)] = number
        if (strays := values[valid & (mask == NODATA) & (values != 0) & (values != NODATA)]).size:
            raise ImageryError(
                f"{self._raster.name} holds the value {strays[0]:g}, which no class in the legend "
                "has as its code. Add it, or tag it as nodata."
            )
        return mask
