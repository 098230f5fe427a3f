"""Judging models on labelled tiles that they were not trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml_backend.learner import Model, predicted_mask
from ml_backend.samples import Sample
from quality_plugins.accuracy import confusion

Confusions = NDArray[np.int64]
"""(tiles, truth, prediction) pixel counts."""

THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7)  # A tie goes to the earlier one.
TILES_WITH_CHANGE = 3  # With fewer, validation says nothing.
RESAMPLES = 2000
SIGNIFICANCE = 0.05


def can_tell(samples: Sequence[Sample]) -> bool:
    return sum(bool((sample.mask == 1).any()) for sample in samples) >= TILES_WITH_CHANGE


def confusions(model: Model, samples: Sequence[Sample]) -> Confusions:
    return np.array([confusion(predicted_mask(model, s.pixels), s.mask) for s in samples])


def pooled_f1(tiles: Confusions) -> float:
    return float(_f1(tiles.sum(axis=0)))


def is_worse(candidate: Confusions, incumbent: Confusions) -> bool:
    """A paired bootstrap over tiles: whether the candidate's F1 is lower beyond chance."""
    count = len(candidate)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    ours, theirs = (_f1(np.tensordot(draws, tiles, 1)) for tiles in (candidate, incumbent))
    return bool(np.mean(ours >= theirs) < SIGNIFICANCE)


def best_threshold(model: Model, samples: Sequence[Sample]) -> float:
    if not can_tell(samples):
        return THRESHOLDS[0]
    totals = np.zeros((len(THRESHOLDS), 2, 2), np.int64)
    for sample in samples:
        probability = model.probability(sample.pixels)
        totals += [confusion(probability >= level, sample.mask) for level in THRESHOLDS]
    return THRESHOLDS[int(_f1(totals).argmax())]


def _f1(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Of any stack of 2 x 2 matrices. Empty against empty is 1."""
    hits = 2 * counts[..., 1, 1]
    total = hits + counts[..., 0, 1] + counts[..., 1, 0]
    return np.where(total > 0, hits / np.maximum(total, 1), 1.0)
