"""Judging models on labelled tiles that they were not trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from imagery.masks import NODATA, Mask
from ml_backend.learner import Model
from ml_backend.samples import Sample, count_with_objects
from quality_plugins.accuracy import Accuracy, confusion
from quality_plugins.masks.effort import effort

TILES_WITH_CHANGE = 3  # With fewer, validation says nothing.
RESAMPLES = 2000
SIGNIFICANCE = 0.05
USABLE_IOU = 0.5  # Lenient, since the labels that a model is held to are not exact either.
DELETION = 0.2  # A click and a key, as a share of the time that drawing an object takes.


@dataclass(frozen=True)
class Difference:
    """One model's F1 less another's, with its 90% interval: 5% lie beyond each end."""

    f1: float
    low: float
    high: float


@dataclass(frozen=True)
class Trial:
    """A model's masks, beside the labels of the same tiles."""

    samples: Sequence[Sample]
    masks: Sequence[Mask]
    counts: NDArray[np.int64]  # (tiles, truth, prediction), in pixels.

    @classmethod
    def of(cls, model: Model, samples: Sequence[Sample]) -> "Trial":
        masks = [prediction.mask for prediction in model.predict(s.pixels for s in samples)]
        # A project's config may have gained classes since the model was trained.
        highest = (s.mask.max(initial=0, where=s.mask != NODATA) for s in samples)
        classes = max(model.record.recipe.classes, 1 + int(max(highest, default=0)))
        counts = [confusion(m, s.mask, classes) for m, s in zip(masks, samples, strict=True)]
        # A classifier has no background. With an empty one, F1 is its accuracy.
        empty = int(model.record.recipe.classifies)
        return cls(samples, masks, np.pad(counts, [(0, 0), (empty, 0), (empty, 0)]))

    @property
    def scores(self) -> Accuracy:
        return Accuracy.of(self.counts.sum(axis=0))

    @property
    def saving(self) -> float:
        """The share of the drawing that its masks would save as pre-labels, from 0 to 1."""
        if all(sample.mask.size == 1 for sample in self.samples):
            return max(0, 2 * self.scores.f1 - 1)  # A wrong tick costs what a right one saves.
        afresh = sum(effort(sample.mask).drawn for sample in self.samples)
        pairs = zip(self.samples, self.masks, strict=True)
        efforts = [effort(sample.mask, mask, USABLE_IOU) for sample, mask in pairs]
        left = sum(each.drawn + DELETION * each.deleted for each in efforts)
        return max(0, afresh - left) / max(afresh, 1)

    def less(self, other: "Trial") -> Difference:
        """By a paired bootstrap over the tiles."""
        count = len(self.counts)
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
        resampled = self._f1(draws) - other._f1(draws)
        low, high = np.quantile(resampled, [SIGNIFICANCE, 1 - SIGNIFICANCE]).tolist()
        return Difference(self.scores.f1 - other.scores.f1, low, high)

    def _f1(self, draws: NDArray[np.int64]) -> NDArray[np.float64]:
        """Of the foreground classes, for each row of how often each tile is drawn."""
        hits = draws @ (2 * self.counts[:, 1:, 1:].trace(axis1=1, axis2=2))
        marked = draws @ (self.counts[:, 1:].sum((1, 2)) + self.counts[:, :, 1:].sum((1, 2)))
        return np.where(marked > 0, hits / np.maximum(marked, 1), 1.0)


def new_to(models: Iterable[Model], samples: Sequence[Sample]) -> list[Sample]:
    """Those that none of them has learned from, as one that was trained elsewhere may have."""
    seen = {fingerprint for model in models for fingerprint in model.record.seen}
    return [sample for sample in samples if sample.fingerprint not in seen]


def can_tell(samples: Sequence[Sample]) -> bool:
    return count_with_objects(samples) >= TILES_WITH_CHANGE
