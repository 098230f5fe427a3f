"""How much drawing a mask takes, counted in objects."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from quality_plugins.values import NODATA, as_masks

SPECK = 10  # Pixels. Anything smaller is not seen, and so not drawn or corrected.
TOUCHING = np.ones((3, 3), bool)


class Effort(NamedTuple):
    drawn: int  # Or corrected.
    deleted: int


def effort(target: ArrayLike, start: ArrayLike | None = None, good: float = 0.7) -> Effort:
    """The objects that it takes to get from `start`, or from nothing, to `target`.

    Objects that touch, in either mask, form a group. A group with an IoU of `good` is left alone.
    In any other, the target's objects are drawn, and those of the start beyond that are deleted.
    """
    begun = np.zeros(np.shape(target), np.uint8) if start is None else start
    wanted, drawn = as_masks({"the target": target, "the start": begun})
    known = (wanted != NODATA) & (drawn != NODATA)
    classes = np.setdiff1d(np.union1d(wanted[wanted > 0], drawn[drawn > 0]), NODATA)
    counts = [_count((wanted == c) & known, (drawn == c) & known, good) for c in classes]
    return Effort(sum(count.drawn for count in counts), sum(count.deleted for count in counts))


def _count(wanted: NDArray[np.bool_], drawn: NDArray[np.bool_], good: float) -> Effort:
    groups, count = scipy.ndimage.label(wanted | drawn, TOUCHING)

    def objects_by_group(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
        objects = scipy.ndimage.label(mask, TOUCHING)[0][mask]
        _, first, areas = np.unique(objects, return_index=True, return_counts=True)
        return np.bincount(groups[mask][first[areas >= SPECK]], minlength=count + 1)

    shared, union = (
        np.bincount(groups[part], minlength=count + 1) for part in (wanted & drawn, wanted | drawn)
    )
    needed, found = (objects_by_group(mask)[shared < good * union] for mask in (wanted, drawn))
    return Effort(int(needed.sum()), int((found - needed).clip(0).sum()))
