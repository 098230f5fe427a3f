"""How much drawing a mask takes, counted in objects."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from quality_plugins.values import NODATA, as_masks

SPECK = 10  # Pixels. Anything smaller is not seen, and so not drawn or corrected.
TOUCHING = np.ones((3, 3), bool)


def objects_to_draw(target: ArrayLike, start: ArrayLike | None = None, good: float = 0.7) -> int:
    """How many objects must be drawn, corrected or deleted to get from `start` to `target`.

    Objects that touch, in either mask, form a group. A group with an IoU of `good` is left alone.
    Any other costs as many objects as the busier of the two masks has in it.
    """
    begun = np.zeros(np.shape(target), np.uint8) if start is None else start
    wanted, drawn = as_masks({"the target": target, "the start": begun})
    known = (wanted != NODATA) & (drawn != NODATA)
    classes = np.setdiff1d(np.union1d(wanted[wanted > 0], drawn[drawn > 0]), NODATA)
    return sum(_count((wanted == c) & known, (drawn == c) & known, good) for c in classes)


def _count(wanted: NDArray[np.bool_], drawn: NDArray[np.bool_], good: float) -> int:
    groups, count = ndimage.label(wanted | drawn, TOUCHING)

    def objects_by_group(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
        objects = ndimage.label(mask, TOUCHING)[0][mask]
        _, first, areas = np.unique(objects, return_index=True, return_counts=True)
        return np.bincount(groups[mask][first[areas >= SPECK]], minlength=count + 1)

    shared, union = (
        np.bincount(groups[part], minlength=count + 1) for part in (wanted & drawn, wanted | drawn)
    )
    costs = np.maximum(objects_by_group(wanted), objects_by_group(drawn))
    return int(costs[shared < good * union].sum())
