"""Fitting a model's probabilities, and the threshold on them, to validation labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat
from scipy import optimize, special

from imagery.masks import NODATA
from ml_backend.learner import Model
from ml_backend.samples import Sample, count_with_objects
from ml_backend.validation import can_tell

MOST_VALUES = 400_000
BOUNDARIES = np.arange(-3, 3.1, 0.25)  # In the network's own logits.
HALF_TRUSTED = 10  # Tiles with change. From so few, the best boundary is largely chance.


class Calibration(BaseModel, frozen=True):
    """Platt scaling of each class's logit against the background."""

    scale: FiniteFloat = Field(default=1, gt=0)
    shift: FiniteFloat = 0
    threshold: float = Field(default=0.5, gt=0, lt=1)


def calibrate(model: Model, samples: Sequence[Sample]) -> Calibration:
    """`model` must be uncalibrated."""
    if not can_tell(samples):
        return Calibration()
    logits, truth = _pixels(model, samples)

    def cross_entropy(parameters: NDArray[np.float64]) -> float:
        scaled = np.pad(parameters[0] * logits + parameters[1], [(1, 0), (0, 0)])
        return float(-special.log_softmax(scaled, axis=0)[truth, np.arange(len(truth))].mean())

    scale, shift = optimize.minimize(cross_entropy, [1, 0], bounds=[(0.2, 3), (-4, 4)], tol=1e-5).x
    if model.record.recipe.classifies:  # No class is the background, to be set against the rest.
        return Calibration(scale=scale)
    count = count_with_objects(samples)
    boundary = _best_boundary(logits, truth) * count / (count + HALF_TRUSTED)
    return Calibration(scale=scale, shift=shift, threshold=special.expit(scale * boundary + shift))


def _pixels(
    model: Model, samples: Sequence[Sample]
) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """Logits as (classes - 1, pixels), and the true classes, of a draw from the known pixels."""
    rng = np.random.default_rng(0)
    share = MOST_VALUES / model.record.recipe.classes / sum(s.mask.size for s in samples)
    chances, truth = [], []
    for sample, prediction in zip(samples, model.predict(s.pixels for s in samples), strict=True):
        drawn = (sample.mask != NODATA) & (rng.random(sample.mask.shape) < share)
        chances.append(prediction.probability[:, drawn])
        truth.append(sample.mask[drawn])
    logs = np.log(np.concatenate(chances, axis=1, dtype=float).clip(1e-30))
    return logs[1:] - logs[0], np.concatenate(truth)


def _best_boundary(logits: NDArray[np.float64], truth: NDArray[np.uint8]) -> float:
    """The logit from which drawing a class gives the highest F1. A tie goes to the nearest to 0."""
    boundaries = BOUNDARIES[np.argsort(np.abs(BOUNDARIES))]
    drawn = logits.max(axis=0) >= boundaries[:, None]
    hits = (drawn & (logits.argmax(axis=0) + 1 == truth)).sum(axis=1)
    return float(boundaries[np.argmax(hits / (drawn.sum(axis=1) + np.count_nonzero(truth) + 1))])
