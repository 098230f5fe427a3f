"""How good the classifier is, and how much relevant change nobody has seen."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from ml_backend.relevance.classifier import UNSEEN, Floats, Pool, Verdicts

FOLDS = 5
BETAS = (0.1, 1, 10)
SLOPES, OFFSETS = np.linspace(0.25, 4, 61), np.linspace(-4, 4, 81)
DRAWS = 2000


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    accuracy: float
    f_beta: dict[str, float]

    @classmethod
    def of(cls, said: NDArray[np.bool_], truth: NDArray[np.bool_]) -> "Scores":
        hits, flagged, relevant = (int(np.count_nonzero(x)) for x in (said & truth, said, truth))
        f_beta = {f"{b:g}": (1 + b**2) * hits / (b**2 * relevant + flagged or 1) for b in BETAS}
        accuracy = float(np.mean(said == truth))
        return cls(hits / (flagged or 1), hits / (relevant or 1), accuracy, f_beta)


@dataclass(frozen=True)
class Unseen:
    """How many of the tiles without a verdict are relevant, with a 95% interval."""

    tiles: int
    low: int
    high: int


def held_out(pool: Pool, verdicts: Verdicts, classifier: str) -> Floats:
    """Each tile's chance, from fits that did not know its verdict. Each kind must occur twice."""
    seen = np.random.default_rng(0).permutation(np.flatnonzero(verdicts != UNSEEN))
    seen = seen[np.argsort(verdicts[seen], kind="stable")]
    chances = np.zeros(len(verdicts))
    for fold in range(FOLDS):
        hidden = verdicts.copy()
        hidden[seen[fold::FOLDS]] = UNSEEN
        weights = np.where(verdicts == UNSEEN, 1 / FOLDS, hidden == UNSEEN)
        chances += weights * pool.chances(hidden, classifier)
    return chances


def unseen_relevant(chances: Floats, verdicts: Verdicts, stands_for: Floats) -> Unseen:
    """A logistic curve through the seen tiles' verdicts, read off at the unseen tiles' chances.

    `stands_for` is how many tiles each one counts as, where they are a sample of a larger pool.
    """
    levels, place = np.unique(chances.clip(0.02, 0.98).round(2), return_inverse=True)
    left, no, yes = (
        np.bincount(place, (verdicts == side) * stands_for, len(levels)) for side in (UNSEEN, 0, 1)
    )
    logits = (SLOPES[:, None, None] * scipy.special.logit(levels) + OFFSETS[:, None]).reshape(
        -1, len(levels)
    )
    fit = scipy.special.log_expit(logits) @ yes + scipy.special.log_expit(-logits) @ no
    rng = np.random.default_rng(0)
    curves = scipy.special.expit(
        logits[rng.choice(len(logits), DRAWS, p=scipy.special.softmax(fit))]
    )
    totals = rng.binomial(left.round().astype(int), curves).sum(axis=1)
    return Unseen(*np.quantile(totals, [0.5, 0.025, 0.975]).round().astype(int).tolist())
