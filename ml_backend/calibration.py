"""Fitting a model's probabilities, and the threshold on them, to validation labels."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field, FiniteFloat

from imagery.masks import NODATA
from ml_backend.learner import Model
from ml_backend.samples import Sample, count_with_objects
from ml_backend.validation import can_tell

MOST_VALUES = 400_000
# In the network's own logits. The nearest to 0 comes first, and so wins a tie.
BOUNDARIES = np.array(sorted(np.arange(-3, 3.1, 0.25), key=abs))
HALF_TRUSTED = 10  # Tiles with change. From so few, the best boundary is largely chance.

Drawn = tuple[NDArray[np.float64], NDArray[np.uint8]]
"""Some of a tile's known pixels: their logits as (classes - 1, pixels), and their true classes."""


class Calibration(BaseModel, frozen=True):
    """Platt scaling of each class's logit against the background."""

    scale: FiniteFloat = Field(default=1, gt=0)
    shift: FiniteFloat = 0
    threshold: float = Field(default=0.5, gt=0, lt=1)


def calibrate(model: Model, samples: Sequence[Sample]) -> tuple[Calibration, float]:
    """With how far it flatters F1 on these samples. `model` must be uncalibrated."""
    if not can_tell(samples):
        return Calibration(), 0
    tiles = list(_pixels(model, samples))
    logits, truth = (np.concatenate(part, axis=-1) for part in zip(*tiles, strict=True))

    def cross_entropy(parameters: NDArray[np.float64]) -> float:
        scaled = np.pad(parameters[0] * logits + parameters[1], [(1, 0), (0, 0)])
        return float(
            -scipy.special.log_softmax(scaled, axis=0)[truth, np.arange(len(truth))].mean()
        )

    scale, shift = scipy.optimize.minimize(
        cross_entropy, [1, 0], bounds=[(0.2, 3), (-4, 4)], tol=1e-5
    ).x
    if model.record.recipe.classifies:  # No class is the background, to be set against the rest.
        return Calibration(scale=scale), 0
    count = count_with_objects(samples)
    boundary, optimism = tuned_boundary(tiles, trust=count / (count + HALF_TRUSTED))
    threshold = scipy.special.expit(scale * boundary + shift)
    return Calibration(scale=scale, shift=shift, threshold=threshold), optimism


def tuned_boundary(tiles: Sequence[Drawn], trust: float) -> tuple[float, float]:
    """The logit from which to draw a class: `trust` of the way from 0 to that with the best F1.

    Beside it is the F1 that is lost if each tile is drawn from the logit that the others choose.
    """
    counts = np.array([_counts(tile, BOUNDARIES) for tile in tiles])
    total = counts.sum(axis=0)
    by_all, *by_others = (trust * BOUNDARIES[_f1(c).argmax()] for c in (total, *(total - counts)))
    both = sum(_counts(tile, [by_all, own]) for tile, own in zip(tiles, by_others, strict=True))
    tuned, held_out = _f1(np.asarray(both))
    return float(by_all), max(float(tuned - held_out), 0)


def _pixels(model: Model, samples: Sequence[Sample]) -> Iterator[Drawn]:
    rng = np.random.default_rng(0)
    share = MOST_VALUES / model.record.recipe.classes / sum(s.mask.size for s in samples)
    for sample, prediction in zip(samples, model.predict(s.pixels for s in samples), strict=True):
        drawn = (sample.mask != NODATA) & (rng.random(sample.mask.shape) < share)
        logs = np.log(prediction.probability[:, drawn].astype(float).clip(1e-30))
        yield logs[1:] - logs[0], sample.mask[drawn]


def _counts(tile: Drawn, boundaries: ArrayLike) -> NDArray[np.int64]:
    """(2, boundaries): the pixels that are drawn right, and those that are drawn or true."""
    logits, truth = tile
    drawn = logits.max(axis=0) >= np.reshape(boundaries, (-1, 1))
    hits = drawn & (logits.argmax(axis=0) + 1 == truth)
    return np.stack([hits.sum(axis=1), drawn.sum(axis=1) + np.count_nonzero(truth)])


def _f1(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.asarray(2 * counts[0] / (counts[1] + 1))
