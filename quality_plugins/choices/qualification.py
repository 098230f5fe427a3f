"""A person's score on gold choices, and whether they are answering without looking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from quality_plugins.accuracy import as_confusion, kappa
from quality_plugins.qualification import CLEARED, GUILTY, Standing
from quality_plugins.scoring import wilson

# An honest person knows the answer at one of these rates, and otherwise guesses.
KNOWING = np.array([0.4, 0.6, 0.8, 0.95])


@dataclass(frozen=True)
class ChoiceScore:
    """The interval is 95%."""

    tiles: int
    accuracy: float
    accuracy_low: float
    accuracy_high: float
    kappa: float


def score_choices(confusions: Sequence[ArrayLike]) -> ChoiceScore:
    """From one confusion matrix for each gold answer."""
    pooled = np.sum([as_confusion(matrix) for matrix in confusions], axis=0)
    count = int(pooled.sum())
    accuracy = float(pooled.trace() / count)
    return ChoiceScore(count, accuracy, *wilson(accuracy, count), kappa(pooled))


def choice_verdict(confusions: Sequence[ArrayLike]) -> Standing:
    """Wald's sequential test of an honest person against one whose answers ignore the tile.

    Each has habits of their own, learned from their earlier answers. So always giving the
    commonest class earns nothing, however often it is right.
    """
    honest, blind = np.full(len(KNOWING), -np.log(len(KNOWING))), 0.0
    habits = None
    for matrix in map(as_confusion, confusions):
        truth, said = np.unravel_index(matrix.argmax(), matrix.shape)
        habits = np.ones(len(matrix)) / 2 if habits is None else habits
        by_habit = habits[said] / habits.sum()
        honest += np.log(KNOWING * (said == truth) + (1 - KNOWING) * by_habit)
        blind += np.log(by_habit)
        habits[said] += 1
        if blind - scipy.special.logsumexp(honest) >= GUILTY:
            return Standing.BELOW_BAR
    return (
        Standing.PROVEN if blind - scipy.special.logsumexp(honest) <= CLEARED else Standing.UNPROVEN
    )
