"""Run-length coding of several masks at once.

Drawn masks are made of long runs, so one cheap pass shrinks a million pixels to some thousands of
runs, and all counting is done on those.
"""

from collections.abc import Sequence

import numpy as np

from quality_plugins.values import Counts, Mask


def runs(masks: Sequence[Mask]) -> tuple[Mask, Counts]:
    """Cut the pixels, in row order, wherever any mask changes value.

    Returns each mask's value in each run, (masks, runs), and the runs' lengths.
    """
    flat = [mask.ravel() for mask in masks]
    cuts = np.zeros(flat[0].size + 1, dtype=np.bool_)
    cuts[0] = cuts[-1] = True
    for pixels in flat:
        cuts[1:-1] |= pixels[1:] != pixels[:-1]
    edges = np.flatnonzero(cuts)
    return np.stack([pixels.take(edges[:-1]) for pixels in flat]), np.diff(edges)
