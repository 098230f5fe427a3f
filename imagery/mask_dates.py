"""Which date a mask was drawn on, where the later one has been moved on to the earlier."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import scipy
from numpy.typing import NDArray

from imagery.any_mask import AnyMask
from imagery.grid import Grid, Window
from imagery.masks import NODATA, Mask
from imagery.scene import Pixels, Scene

MOST_TILES = 24
SHORTEST = 200  # Pixels of outline that can tell.


@dataclass(frozen=True)
class Moved:
    """A mask that is read from so far to the right and down."""

    mask: AnyMask
    grid: Grid
    right: int
    down: int

    def read(self, window: Window) -> Mask:
        moved = window._replace(left=window.left + self.right, top=window.top + self.down)
        values = np.full((window.height, window.width), NODATA, np.uint8)
        if moved.contains(inside := self.grid.nearest(moved)):
            values[inside.within(moved)] = self.mask.read(inside)
        return values


def in_place(mask: AnyMask, scene: Scene, windows: Sequence[Window]) -> AnyMask:
    """The mask, moved with the later date if its outlines then follow stronger edges."""
    right, down = map(round, scene.acquisitions[-1].shift)
    if not (right or down):
        return mask
    moved = Moved(mask, scene.grid, right, down)
    shuffled = (windows[i] for i in np.random.default_rng(0).permutation(len(windows)))
    drawn = (window for window in shuffled if _outline(mask.read(window)).any())
    strength, length = np.zeros(2), np.zeros(2)
    for window in islice(drawn, MOST_TILES):
        edges, is_known = _edges(scene.read(window))
        for index, each in enumerate((mask, moved)):
            outline = _outline(each.read(window)) & is_known
            strength[index] += edges[outline].sum()
            length[index] += outline.sum()
    if length.min() < SHORTEST:
        return mask
    as_it_is, as_moved = strength / length
    return moved if as_moved > as_it_is else mask


def _outline(mask: Mask) -> NDArray[np.bool_]:
    highest, lowest = scipy.ndimage.maximum_filter(mask, 3), scipy.ndimage.minimum_filter(mask, 3)
    return np.asarray((highest != lowest) & (highest != NODATA))


def _edges(pixels: Pixels) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """How steep the imagery is, with an equal say for each band, and where that is known."""
    is_known = scipy.ndimage.minimum_filter(pixels.valid, 3)
    values = np.where(pixels.valid, pixels.bands, 0).astype(np.float32)
    steepness = np.hypot(*np.gradient(values, axis=(2, 3))) * is_known
    usual = steepness.sum(axis=(2, 3), keepdims=True) / max(is_known.sum(), 1)
    return (steepness / usual.clip(1e-12)).sum(axis=(0, 1)), is_known
