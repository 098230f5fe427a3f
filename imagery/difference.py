"""How much two dates differ, without training: the order of work before the first model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from imagery.scene import Pixels

Moments = NDArray[np.float64]
"""Sums over a tile's pixels of 1, a, b, a², b² and ab, as (6, bands)."""


def moments(pixels: Pixels) -> Moments:
    """What `difference_scores` needs of a tile, so that a scene is read only once."""
    sparse = np.s_[..., ::2, ::2] if pixels.valid[::2, ::2].any() else np.s_[...]
    values = pixels.bands[sparse].reshape(*pixels.bands.shape[:2], -1)
    known = values.compress(pixels.valid[sparse].ravel(), axis=-1).astype(np.float64)
    before, after = known[0], known[-1]  # One date does not differ from itself.
    sums = [np.full(len(before), before.shape[1]), before.sum(axis=1), after.sum(axis=1)]
    pairs = [(before, before), (after, after), (before, after)]
    return np.array(sums + [np.einsum("bn,bn->b", x, y) for x, y in pairs])


def difference_scores(tiles: Sequence[Moments]) -> NDArray[np.float64]:
    """Each tile's root mean square difference between the dates, in standard deviations.

    Each date is standardised over all the tiles given, which should be one scene's: that cancels
    light and season, whereas standardising each tile alone would cancel the change too.
    """
    sums = np.array(tiles)
    _, mean_a, mean_b, square_a, square_b, _ = sums.sum(axis=0) / sums[:, 0].sum(axis=0)
    spread_a = np.sqrt(np.maximum(square_a - mean_a**2, 1e-12))
    spread_b = np.sqrt(np.maximum(square_b - mean_b**2, 1e-12))
    _, a, b, aa, bb, ab = np.moveaxis(sums / sums[:, :1], 1, 0)
    squared = (
        (aa - 2 * mean_a * a + mean_a**2) / spread_a**2
        + (bb - 2 * mean_b * b + mean_b**2) / spread_b**2
        - 2 * (ab - mean_b * a - mean_a * b + mean_a * mean_b) / (spread_a * spread_b)
    )
    scores: NDArray[np.float64] = np.sqrt(np.maximum(squared.mean(axis=1).round(9), 0))
    return scores
