"""The images of one place, one for each date, on the first image's grid."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from imagery.acquisition import Acquisition, Address
from imagery.aoi import Aoi
from imagery.bands import Bands, open_bands
from imagery.errors import ImageryError
from imagery.grid import Grid, Window

RUN_BYTES, ROW_BYTES = 4 * 2**20, 128 * 2**20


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

    def thinned(self, side: int) -> "Pixels":
        """Evenly spaced pixels, about `side` of them along the longer edge at most."""
        step = max(1, round(max(self.valid.shape) / side))
        return Pixels(self.bands[..., ::step, ::step].copy(), self.valid[::step, ::step].copy())


def values_of(sample: Sequence[Pixels], most: int) -> NDArray[np.float64]:
    """(dates, bands, pixels): an even draw of about `most` of the pixels that hold data."""
    step = 1 + sum(int(np.count_nonzero(pixels.valid)) for pixels in sample) // most
    drawn = []
    for pixels in sample:
        rows, columns = np.divmod(np.flatnonzero(pixels.valid)[::step], pixels.valid.shape[1])
        drawn.append(pixels.bands[..., rows, columns])
    return np.concatenate(drawn, axis=-1, dtype=np.float64)


class Readable(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def grid(self) -> Grid: ...

    @property
    def aoi(self) -> Aoi | None: ...

    @property
    def identity(self) -> object: ...

    def read(self, window: Window | None = None) -> Pixels: ...

    def read_runs(self, windows: Iterable[Window]) -> Iterator[list[Pixels]]: ...


@dataclass(frozen=True)
class Scene:
    dates: Sequence[Bands]
    aoi: Aoi | None = None

    def __post_init__(self) -> None:
        for other in self.dates[1:]:
            if len(other.names) != len(self.dates[0].names):
                raise ImageryError(
                    f"{other.name} has {len(other.names)} bands but {self.name} has "
                    f"{len(self.dates[0].names)}. Give every date the same bands."
                )

    @property
    def name(self) -> str:
        return self.dates[0].name

    @property
    def grid(self) -> Grid:
        return self.dates[0].grid

    @cached_property
    def layout(self) -> Layout:
        return self.read(Window(0, 0, 1, 1)).layout

    @property
    def acquisitions(self) -> list[Acquisition]:
        """With what has been found out about them, so that they open the same way again."""
        return [date.acquisition for date in self.dates]

    def shifted(self, shift: tuple[float, float]) -> "Scene":
        """With its last date read from this far to the right and down."""
        *earlier, last = self.dates
        moved = replace(last, acquisition=last.acquisition.model_copy(update={"shift": shift}))
        return replace(self, dates=[*earlier, moved])

    def tiles(self, size: int) -> list[Window]:
        """The grid's, where they reach into the area of interest."""
        windows = self.grid.tiles(size)
        return self.aoi.touching(windows) if self.aoi else windows

    @property
    def identity(self) -> object:
        """Differs if its files, or how they are read, have changed."""
        stamps = [raster.stamps for date in self.dates for raster in date.rasters]
        aoi = self.aoi.shape.wkb if self.aoi else None
        return [date.with_paths(Path.resolve) for date in self.acquisitions], stamps, aoi

    def read(self, window: Window | None = None) -> Pixels:
        patches = [date.read(window or self.grid.whole) for date in self.dates]
        stack = [bands[order] for (bands, _), order in zip(patches, self._orders, strict=True)]
        return Pixels(np.stack(stack), np.logical_and.reduce([valid for _, valid in patches]))

    def read_runs(self, windows: Iterable[Window]) -> Iterator[list[Pixels]]:
        """Neighbours in a row are read at once, which a file that is saved in rows needs."""
        in_rows = any(raster.is_in_rows for date in self.dates for raster in date.rasters)
        for run in _runs(windows, (ROW_BYTES if in_rows else RUN_BYTES) // self.layout.pixel_bytes):
            whole = run[0]._replace(width=run[-1].left + run[-1].width - run[0].left)
            row, parts = self.read(whole), (window.within(whole) for window in run)
            yield [Pixels(row.bands[part], row.valid[part]) for part in parts]

    def sample(self, count: int = 36, side: int = 256) -> list[Pixels]:
        """Patches with data from all over the scene, and the same ones each time."""
        windows = self.tiles(side)
        order = np.random.default_rng(0).permutation(len(windows))
        found: list[Pixels] = []
        for start in range(0, len(windows), count):
            batch = self.read_runs(windows[i] for i in sorted(order[start : start + count]))
            found += (pixels for run in batch for pixels in run if pixels.valid.any())
            if len(found) >= count:
                break
        return found[:count]

    @cached_property
    def _orders(self) -> list[list[int] | slice]:
        """Each date's bands in the order of the first's, where the names show another."""
        first = self.dates[0].names
        return [
            list(map(date.names.index, first))
            if date.names != first and set(date.names) == set(first) and len({*first}) == len(first)
            else slice(None)
            for date in self.dates
        ]


@contextmanager
def open_scene(sources: Sequence[Address | Acquisition]) -> Iterator[Scene]:
    first, *others = map(Acquisition.of, sources)
    with ExitStack() as stack:
        bands = stack.enter_context(open_bands(first))
        yield Scene([bands, *(stack.enter_context(open_bands(other, bands)) for other in others)])


def _runs(windows: Iterable[Window], most_pixels: int) -> Iterator[list[Window]]:
    run: list[Window] = []
    for window in windows:
        if run and not (
            (window.top, window.height) == (run[0].top, run[0].height)
            and run[-1].left < window.left <= run[-1].left + run[-1].width
            and (window.left + window.width - run[0].left) * window.height <= most_pixels
        ):
            yield run
            run = []
        run.append(window)
    if run:
        yield run
