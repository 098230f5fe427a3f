"""The images of one place, one for each date, on the first image's grid."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from imagery.errors import ImageryError
from imagery.grid import Grid, Window
from imagery.raster import Raster, open_raster


class Layout(NamedTuple):
    """What must match for one model to read two scenes."""

    dates: int
    bands: int
    depth: str

    @property
    def pixel_bytes(self) -> int:
        return self.dates * self.bands * {"8-bit": 1, "16-bit": 2, "float": 4}[self.depth]

    def __str__(self) -> str:
        return f"{self.dates} x {self.bands}-band {self.depth} images"


@dataclass(frozen=True)
class Pixels:
    """Source values, (dates, bands, height, width), and where every date holds data."""

    bands: NDArray[Any]
    valid: NDArray[np.bool_]

    @property
    def layout(self) -> Layout:
        dtype = self.bands.dtype
        depth = "float" if dtype.kind == "f" else "8-bit" if dtype.itemsize == 1 else "16-bit"
        return Layout(len(self.bands), self.bands.shape[1], depth)


class Readable(Protocol):
    @property
    def grid(self) -> Grid: ...

    def read(self, window: Window | None = None) -> Pixels: ...


class Scene:
    def __init__(self, dates: Sequence[Raster]) -> None:
        self.dates = dates
        self.grid = dates[0].grid
        self.band_count = _band_count(dates[0])
        for other in dates[1:]:
            if _band_count(other) != self.band_count:
                raise ImageryError(
                    f"{other.path} has {_band_count(other)} bands but {dates[0].path} has "
                    f"{self.band_count}. Give every date the same bands, in the same order."
                )

    def read(self, window: Window | None = None, step: int = 1) -> Pixels:
        """Every `step`th pixel of the window, or of the whole scene."""
        stack, valid = [], []
        for raster in self.dates:
            bands, has_data = raster.read(window or self.grid.whole, step)
            if raster.palette is not None:
                bands = np.moveaxis(raster.palette[bands[0]], -1, 0)
            stack.append(bands)
            valid.append(has_data)
        return Pixels(np.stack(stack), np.logical_and.reduce(valid))


@contextmanager
def open_scene(paths: Sequence[Path]) -> Iterator[Scene]:
    with ExitStack() as stack:
        first = stack.enter_context(open_raster(paths[0]))
        others = [stack.enter_context(open_raster(path, onto=first)) for path in paths[1:]]
        yield Scene([first, *others])


def _band_count(raster: Raster) -> int:
    return len(raster.indexes) if raster.palette is None else 3
