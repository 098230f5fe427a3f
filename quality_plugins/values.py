"""What a mask is, and the check that every mask passes on its way in."""

from typing import Final, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quality_plugins.errors import QualityError

Mask: TypeAlias = NDArray[np.uint8]
"""(height, width) class indices. 0 is background, or no change."""

Floats: TypeAlias = NDArray[np.float64]
Counts: TypeAlias = NDArray[np.int64]

NODATA: Final = 255
"""A pixel that is never counted, in a truth or in an answer."""


def as_mask(values: ArrayLike, classes: int = NODATA, name: str = "the mask") -> Mask:
    """Read a boolean or integer array as a mask, without a copy where none is needed."""
    if not 2 <= classes <= NODATA:
        raise QualityError(f"classes is {classes}: give 2 to {NODATA}, counting the background.")
    array = np.asarray(values)
    if array.ndim != 2 or array.size == 0:
        raise QualityError(f"{name} has shape {array.shape}: give a (height, width) array.")
    if array.dtype == np.bool_:
        # Pillow's booleans hold the byte 255, which a view would turn into nodata.
        return array.astype(np.uint8)
    if array.dtype.kind not in "iu":
        raise QualityError(f"{name} holds {array.dtype}: give booleans or integer class indices.")
    if array.max() >= classes or (array.dtype.kind == "i" and array.min() < 0):
        stray = (array < 0) | ((array >= classes) & (array != NODATA))
        if stray.any():
            listed = ", ".join(map(str, np.unique(array[stray])[:5]))
            raise QualityError(
                f"{name} holds {listed}: use 0 to {classes - 1} for classes "
                f"and {NODATA} for nodata."
            )
    return array.astype(np.uint8, copy=False)


def as_masks(named: dict[str, ArrayLike], classes: int = NODATA) -> list[Mask]:
    """Read several masks of one tile. The keys name them in errors."""
    masks = [as_mask(values, classes, name) for name, values in named.items()]
    for name, mask in zip(named, masks, strict=True):
        if mask.shape != masks[0].shape:
            raise QualityError(
                f"{name} has shape {mask.shape} but {next(iter(named))} has {masks[0].shape}: "
                "the masks of one tile must be the same size."
            )
    return masks
