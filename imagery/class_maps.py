"""Masks of several classes, whose pixel values are class numbers."""

from pathlib import Path

import numpy as np

from imagery.errors import ImageryError
from imagery.masks import NODATA, Mask, read_mask
from imagery.raster import open_raster

MAX_CLASSES = 64
"""Higher values are more likely the soft edges of a 0/255 mask than class numbers."""


def count_classes(path: Path) -> int:
    """How many classes it takes to hold this file: 2 for whatever reads as a plain mask."""
    try:
        read_mask(path)
    except ImageryError:
        classes = read_class_map(path)
        return int(classes[classes != NODATA].max(initial=1)) + 1
    return 2


def read_class_map(path: Path) -> Mask:
    """Class numbers from 0, the background. 255 and any other nodata become NODATA."""
    with open_raster(path, smooth=False) as raster:
        bands, valid = raster.read(raster.grid.whole)
        valid |= raster.nodata == 0
    values = np.where(valid, bands[0].astype(np.float32), NODATA)
    if (bands != bands[0])[:, valid].any():
        raise ImageryError(f"{path} has several colours. Save it as one band of class numbers.")
    stray = np.setdiff1d(values, [*range(MAX_CLASSES), NODATA])
    if stray.size:
        raise ImageryError(
            f"{path} holds the value {stray[0]:g}. Save masks as 0 and 255, without soft edges, "
            f"or as class numbers below {MAX_CLASSES}, with {NODATA} for nodata."
        )
    return values.astype(np.uint8)
