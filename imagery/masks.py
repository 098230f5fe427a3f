"""Mask files, in the spellings that people use, as 0 (background), 1 (object) and NODATA."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.raster import Placed, Raster, open_raster

Mask = NDArray[np.uint8]

NODATA = 255
UNLABELLED_GREY = 128
LARGEST_FRINGE = 0.1


def has_objects(mask: Mask) -> bool:
    """Whether it holds any class but the background."""
    return bool(((mask > 0) & (mask != NODATA)).any())


class MaskFile:
    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        self._levels: set[int] = set()  # Across windows, of which each may be plausible alone.

    def read(self, window: Window | None = None) -> Mask:
        raster = self.raster
        bands, valid = raster.read(window or raster.grid.whole)
        values = self._one_band(bands)
        # A nodata tag of 0, or a transparent backdrop, marks the background, not the unknown.
        if raster.nodata == 0 and not raster.is_warped:
            valid = np.ones_like(valid)
        elif raster.driver == "PNG" and raster.nodata is None and not raster.is_warped:
            values, valid = values * valid, np.ones_like(valid)
        if raster.driver == "JPEG":
            # Compression leaves grey fringes, but only along edges.
            if np.mean((values > 63) & (values < 192)) > LARGEST_FRINGE:
                raise self._not_a_mask("is largely grey")
            return (values >= 128).astype(np.uint8)

        ones, whites, greys = (valid & (values == level) for level in (1, 255, UNLABELLED_GREY))
        mask: Mask = (ones | whites).astype(np.uint8)
        seen = ((1, ones), (255, whites), (UNLABELLED_GREY, greys))
        self._levels |= {level for level, where in seen if where.any()}
        strays = valid & (values != 0) & ~(ones | whites | greys)
        if strays.any() or (1 in self._levels and len(self._levels) > 1):
            found = [f"{value:g}" for value in sorted({*values[valid].tolist(), *self._levels})]
            raise ImageryError(
                f"{raster.name} holds the values {', '.join(found[:8])}"
                f"{' and more' if len(found) > 8 else ''}. Save masks as 0 and 1, or as 0 and 255, "
                "and tag any value that means unlabelled as nodata."
            )
        mask[greys | ~valid] = NODATA
        return mask

    def _one_band(self, bands: NDArray[Any]) -> NDArray[Any]:
        first: NDArray[Any] = bands[0]
        palette = self.raster.palette
        if palette is not None:
            # A grey palette may be in any order; a coloured one only decorates class numbers.
            return palette[first, 0] if (palette == palette[:, :1]).all() else first
        if (bands == first).all():
            return first
        brightest: NDArray[Any] = bands.max(axis=0)
        if self.raster.driver == "JPEG":
            return brightest
        colours = bands[:, brightest > 0]
        if (colours != colours[:, :1]).any():
            raise self._not_a_mask("has several colours")
        return brightest > 0

    def _not_a_mask(self, cause: str) -> ImageryError:
        return ImageryError(
            f"{self.raster.name} {cause}, so it is not a mask. "
            "Save masks with one band: 0 for the background, and 1 or 255 for the rest."
        )


@contextmanager
def open_mask(path: Path, onto: Placed | None = None) -> Iterator[MaskFile]:
    """Open a mask, on the grid of `onto` if given. Ground that it does not cover is NODATA."""
    with open_raster(path, onto, is_mask=True) as raster:
        yield MaskFile(raster)


def read_mask(path: Path) -> Mask:
    with open_mask(path) as mask:
        return mask.read()
