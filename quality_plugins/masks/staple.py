"""STAPLE on one tile, with one confusion matrix per annotator.

Warfield, Zou and Wells, "Simultaneous Truth and Performance Level Estimation" (2004). The start,
the fixed prior and the stopping rule are those of SimpleITK's `STAPLE`, so the masks are too.
"""

import numpy as np

from quality_plugins.masks.protocol import EMPTY, MaskAggregator, MaskTile, MergedMask, Snapshot
from quality_plugins.masks.votes import Votes, log, lowest_best, softmax

MAX_ITERATIONS = 10_000
TOLERANCE = 1e-7


class Staple(MaskAggregator):
    def merge(self, tile: MaskTile, classes: int, snapshot: Snapshot = EMPTY) -> MergedMask:
        votes = Votes.of(tile, classes)
        ballots = votes.ballots.reshape(-1, len(votes.counts))
        pixels = (ballots * votes.counts).T
        belief = votes.shares
        prior = log(belief @ votes.counts)[:, None]
        rates = np.full((classes, len(votes.annotators), classes), np.inf)
        for _ in range(MAX_ITERATIONS):
            expected = (belief @ pixels).reshape(rates.shape)  # [truth, annotator, answer]
            totals = expected.sum(axis=2, keepdims=True)
            previous, rates = rates, expected / np.where(totals > 0, totals, 1)
            belief = softmax(prior + log(rates).reshape(classes, -1) @ ballots)
            if np.abs(rates - previous).max() < TOLERANCE:
                break
        return votes.merged(lowest_best(belief), belief)
