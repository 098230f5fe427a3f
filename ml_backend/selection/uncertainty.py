"""Strategies that serve first what one model is least sure of, and the baseline that does not."""

from collections.abc import Sequence

import numpy as np

from ml_backend.prediction import Floats, Prediction
from ml_backend.selection.strategy import Candidate, Strategy

UNDECIDED = 0.52  # With two classes, a probability from 0.48 to 0.52.


def mean_entropy(shares: Floats) -> float:
    """Of (classes, height, width) shares: 0 if one class has all of each pixel, and 1 at most."""
    nats = -np.vdot(shares, np.log(shares.clip(1e-12))) / shares[0].size
    return float(nats / np.log(len(shares)))


class LeastConfidence(Strategy):
    """By the probability of each pixel's likeliest class."""

    def difficulty(self, predictions: Sequence[Prediction]) -> float:
        return 1 - float(predictions[0].probability.max(axis=0).mean())


class UndecidedPixels(Strategy):
    """Least confidence as a count: the share of the pixels that have no clear winner."""

    def difficulty(self, predictions: Sequence[Prediction]) -> float:
        return float(np.mean(predictions[0].probability.max(axis=0) <= UNDECIDED))


class Entropy(Strategy):
    def difficulty(self, predictions: Sequence[Prediction]) -> float:
        return mean_entropy(predictions[0].probability)


class Random(Entropy):
    """Entropy still decides who gets which tile."""

    def order(self, candidates: Sequence[Candidate], rng: np.random.Generator) -> list[int]:
        return list(rng.permutation(len(candidates)).tolist())
