"""Turns log-odds that assume independent votes into confidence that holds up.

People find the same tasks hard, so their mistakes coincide and a plain posterior is far too sure.
The log-odds are scaled down, the more so the more votes there are, and gold corrects the scale.
"""

import numpy as np

from quality_plugins.choices.votes import Indices
from quality_plugins.values import Counts, Floats

SHARPNESS = 0.55
"""The scale of one vote's log-odds, before gold says otherwise."""

SHARPNESS_SPREAD = 0.25  # standard deviation of its logarithm
REDUNDANCY = 0.3  # n votes carry the evidence of n ** (1 - REDUNDANCY)
BLEND_PENALTY = 2.0  # log-likelihood that gold must gain to set the model aside entirely


def softmax(scores: Floats) -> Floats:
    """(tasks, classes) log-odds to probabilities."""
    # NumPy reduces along a short last axis several times more slowly than along the first.
    odds = np.array(scores.T, order="C")
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds.T


def tempered(scores: Floats, sizes: Counts, sharpness: float) -> Floats:
    """(tasks, classes) probabilities, from the log-odds of tasks with `sizes` votes."""
    return softmax(scores * (sharpness * sizes[:, None] ** -REDUNDANCY))


def calibrate(model: Floats, rival: Floats, sizes: Counts, truth: Indices) -> tuple[float, float]:
    """The sharpness, and the share of `rival` to blend in, that best predict the gold tasks.

    Both are posterior means on a grid, which a handful of tasks cannot push far from the priors.
    `model` and `rival` are (tasks, classes) log-odds made without that task's own truth.
    """
    deviations, blends = np.linspace(-3, 3, 13), np.linspace(0, 1, 11)
    tasks = np.arange(len(truth))

    def log_posterior(deviation: float, blend: float) -> float:
        scores = (1 - blend) * model + blend * rival
        right = tempered(scores, sizes, _sharpness(deviation))[tasks, truth]
        return float(np.log(right + 1e-12).sum() - deviation**2 / 2 - BLEND_PENALTY * blend)

    grid = np.array([[log_posterior(each, blend) for blend in blends] for each in deviations])
    posterior = softmax(grid.reshape(1, -1)).reshape(grid.shape)
    return _sharpness(posterior.sum(axis=1) @ deviations), float(posterior.sum(axis=0) @ blends)


def _sharpness(deviation: float) -> float:
    return float(SHARPNESS * np.exp(deviation * SHARPNESS_SPREAD))
