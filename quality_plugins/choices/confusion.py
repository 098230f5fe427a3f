"""Annotators' confusion matrices, estimated from few answers.

Counts and probabilities are (annotators, said, true). A person's matrix leans on the crowd's,
sharpened or blurred to match that person's accuracy, which in turn leans on the crowd's accuracy.
"""

import numpy as np

from quality_plugins.values import Floats

ACCURACY_PRIOR = 8.0
"""Answers of the crowd's accuracy that each person is credited with before their own."""


def crowd_counts(counts: Floats) -> Floats:
    """(said, true) for everyone, plus a weak prior that people do better than chance."""
    classes = counts.shape[-1]
    crowd: Floats = counts.sum(axis=0) + np.eye(classes) + 1 / classes
    return crowd


def accuracy(counts: Floats, crowd: Floats) -> Floats:
    """(annotators,) the share of answers that are right."""
    right = counts.trace(axis1=1, axis2=2) + ACCURACY_PRIOR * crowd.trace() / crowd.sum()
    shares: Floats = right / (counts.sum(axis=(1, 2)) + ACCURACY_PRIOR)
    return shares


def confusion(counts: Floats, crowd: Floats, shrinkage: float) -> Floats:
    """P(said | true), with `shrinkage` answers of the expected matrix added for each true class."""
    own = accuracy(counts, crowd)
    usual = crowd.trace() / crowd.sum()
    odds_ratio = own / (1 - own) * (1 - usual) / usual
    expected = crowd * np.where(np.eye(len(crowd)), odds_ratio[:, None, None], 1)
    smoothed = counts + shrinkage * expected / expected.sum(axis=1, keepdims=True)
    probabilities: Floats = smoothed / smoothed.sum(axis=1, keepdims=True)
    return probabilities


def vote_weight(counts: Floats, crowd: Floats) -> Floats:
    """(annotators,) log-odds that a vote adds to its class, if mistakes fall evenly."""
    own = accuracy(counts, crowd)
    weights: Floats = np.log(own / (1 - own) * (len(crowd) - 1))
    return weights
