"""An acquisition, open: all its bands on one grid."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imagery.acquisition import Acquisition
from imagery.grid import Grid, Window
from imagery.raster import Placed, Raster, open_raster

COLOURS = ("red", "green", "blue")
NOT_VISIBLE = {"edge", "infra", "near", "coastal"}
CACHED_PIXELS = 2**14  # So many at a time stay in the processor's cache.

Patch = tuple[NDArray[Any], NDArray[np.bool_]]
"""Values as (bands, height, width), and which pixels hold data."""


@dataclass(frozen=True)
class Bands:
    acquisition: Acquisition
    rasters: Sequence[Raster]
    grid: Grid

    @property
    def name(self) -> str:
        return self.rasters[0].name

    @property
    def names(self) -> list[str]:
        """Of each band. A palette is read as three."""
        own = [n for r in self.rasters for n in (r.band_names if r.palette is None else COLOURS)]
        given = self.acquisition.band_names
        return list(given) if len(given) == len(own) else own

    @property
    def is_8_bit(self) -> bool:
        return all(raster.dtype == "uint8" for raster in self.rasters)

    def read(self, window: Window) -> Patch:
        """The window may reach past the grid, where there is no data."""
        right, down = self.acquisition.shift
        left, top = window.left + math.floor(right), window.top + math.floor(down)
        across, along = right % 1, down % 1
        wider = Window(left, top, window.width + (across > 0), window.height + (along > 0))
        bands, valid = self._read_padded(wider)
        return _between(bands, valid, across, along) if across or along else (bands, valid)

    def _read_padded(self, window: Window) -> Patch:
        inside = self.grid.nearest(window)
        patches = [_in_colour(raster, *raster.read(inside)) for raster in self.rasters]
        bands, valid = patches[0]
        if len(patches) > 1:
            bands = np.concatenate([values for values, _ in patches])
            valid = np.logical_and.reduce([has_data for _, has_data in patches])
        if inside == window:
            return bands, valid
        padded = np.zeros((len(bands), window.height, window.width), bands.dtype)
        has_data = np.zeros(padded.shape[1:], bool)
        if window.contains(inside):
            place = inside.within(window)
            padded[place], has_data[place] = bands, valid
        return padded, has_data


@contextmanager
def open_bands(acquisition: Acquisition, onto: Placed | None = None) -> Iterator[Bands]:
    """On the grid of `onto`, or else on that of its red band or its largest."""
    files, fill = acquisition.files, acquisition.fill
    with ExitStack() as stack:
        if onto is None and len(files) > 1:
            red = colour_bands(acquisition.band_names)[:1] if _has_a_name_each(acquisition) else []
            choices = [stack.enter_context(open_raster(files[i])) for i in red or range(len(files))]
            onto = max(choices, key=lambda raster: raster.grid.width)
        rasters = []
        for file in files:
            rasters.append(stack.enter_context(open_raster(file, onto, fill=fill)))
            fill = rasters[0].fill
        yield Bands(acquisition.model_copy(update={"fill": fill}), rasters, rasters[0].grid)


def colour_bands(names: Sequence[str]) -> list[int]:
    """The red, green and blue among names such as "B04 red", or none unless all are there."""
    words = [set(re.findall(r"[a-z]+", name.lower())) for name in names]
    found = [
        [index for index, name in enumerate(words) if colour in name and not name & NOT_VISIBLE]
        for colour in COLOURS
    ]
    return [indexes[0] for indexes in found] if all(found) else []


def _has_a_name_each(acquisition: Acquisition) -> bool:
    return len(acquisition.band_names) == len(acquisition.files)


def _in_colour(raster: Raster, bands: NDArray[Any], valid: NDArray[np.bool_]) -> Patch:
    return bands if raster.palette is None else raster.palette.T[:, bands[0]], valid


def _between(bands: NDArray[Any], valid: NDArray[np.bool_], across: float, along: float) -> Patch:
    """Bilinear, a fraction of a pixel to the right and down. Each fraction costs a pixel."""
    is_float = bands.dtype.kind == "f"
    values = np.where(valid, bands, 0) if is_float else bands
    right, down = int(across > 0), int(along > 0)
    valid = valid[:, right:] & valid[:, : valid.shape[1] - right]
    valid = valid[down:] & valid[: len(valid) - down]
    moved = np.empty((len(bands), *valid.shape), bands.dtype)
    rows = max(1, CACHED_PIXELS // valid.shape[1])
    for top in range(0, len(valid), rows):
        part = values[:, top : top + rows + down].astype(np.float32)
        part = _mixed(part[..., :-1], part[..., 1:], across) if across else part
        part = _mixed(part[:, :-1], part[:, 1:], along) if along else part
        moved[:, top : top + rows] = part if is_float else np.rint(part, out=part)
    return moved, valid


def _mixed(first: NDArray[Any], second: NDArray[Any], share: float) -> NDArray[Any]:
    mixed: NDArray[Any] = second - first
    mixed *= share
    mixed += first
    return mixed
