"""One tile's votes, weighed by each voter's confusion matrix.

A matrix here is indexed [truth, answer] and counts tiles rather than pixels, because the pixels
of a tile err together. Background that a person rightly left alone counts for no more than the
foreground that they found. Otherwise everyone's specificity is near 1 and any one stroke wins.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from quality_plugins.masks.votes import TIE, Indices, highest_best, one_hot, softmax
from quality_plugins.values import Floats, Mask

SLIGHTEST_EDGE = 0.01  # log-odds; keeps a team of the clueless voting by majority


def tiles_in(matrices: Floats) -> Floats:
    """The weight of evidence in (..., classes, classes): all but the agreed background."""
    evidence: Floats = matrices.sum(axis=(-2, -1)) - matrices[..., 0, 0]
    return evidence


@dataclass(frozen=True, eq=False)
class Jury:
    ballots: Floats  # (annotators, classes, patterns)
    counts: Floats  # (patterns,) pixels
    sizes: Floats  # (annotators,) how much of a vote each has
    records: Floats  # (annotators, classes, classes)

    @property
    def quorate(self) -> bool:
        """Between two sources that differ, agreement cannot tell who is wrong."""
        return bool(self.sizes.sum() > 2 + TIE)

    def confusions(self, truth: Indices | Mask) -> Floats:
        """Each person's pixels on this tile against a (patterns,) truth, the background capped."""
        pixels = one_hot(truth, self.ballots.shape[1]) * self.counts
        matrices: Floats = pixels @ self.ballots.transpose(0, 2, 1)
        found = matrices[:, 1:, 1:].trace(axis1=1, axis2=2)
        matrices[:, 0, 0] = np.minimum(matrices[:, 0, 0], found)
        return matrices

    def heard(self, weight: float) -> Self:
        """Add each person's showing on this tile to their record, since anyone can lapse."""
        if not self.quorate:
            return self
        showing = self.confusions(self.label(0.5))
        scale = weight * self.sizes / tiles_in(showing).clip(1)
        return replace(self, records=self.records + showing * scale[:, None, None])

    def label(self, threshold: float) -> Indices:
        """The winning class of each pattern, among those that someone voted for."""
        return highest_best(np.where(self._proposed, self._scores(threshold), -np.inf))

    def posterior(self, threshold: float) -> Floats:
        """(classes, patterns) probabilities, tempered because people err in the same places."""
        voters = self.sizes @ self.ballots.sum(axis=1)
        scores = self._scores(threshold) / np.sqrt(voters.clip(1))
        # The background that the matrices leave out lies where nobody painted.
        painted = self._proposed[1:].any(axis=0)
        emptiness = self.counts[~painted].sum() / max(self.counts[painted].sum(), 1)
        scores[0, ~painted] += np.log1p(emptiness)
        return softmax(scores)

    def _scores(self, threshold: float) -> Floats:
        evidence, swing = self._evidence
        scores = evidence.copy()
        scores[1:] += (0.5 - threshold) * swing
        return scores

    @cached_property
    def _proposed(self) -> NDArray[np.bool_]:
        proposed: NDArray[np.bool_] = self.ballots.sum(axis=0) > 0
        return proposed

    @cached_property
    def _evidence(self) -> tuple[Floats, Floats]:
        """Log-likelihoods, (classes, patterns), and how far they move if every vote is flipped."""
        logs = np.log(self.records / self.records.sum(axis=2, keepdims=True))
        right = logs.diagonal(axis1=1, axis2=2)[:, None, :]
        # [annotator, truth, answer]: a vote for a class never counts against it.
        against = np.maximum(right - logs, SLIGHTEST_EDGE) * (1 - np.eye(logs.shape[1]))
        against *= self.sizes[:, None, None]
        evidence = -np.tensordot(against, self.ballots, axes=([0, 2], [0, 1]))
        swing = (against[:, 0, 1:] + against[:, 1:, 0]).mean(axis=1)
        return evidence.astype(np.float64, copy=False), swing @ self.ballots.sum(axis=1)
