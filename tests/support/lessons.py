"""Generated tiles for real networks."""

import numpy as np

from imagery.scene import Pixels
from ml_backend.learner import Lesson
from ml_backend.progress import quietly
from ml_backend.recipe import Recipe
from ml_backend.samples import Sample
from ml_backend.training import train
from ml_backend.validation import Trial
from tests.support.rasters import pair


def samples(seed, count, side=64):
    rng = np.random.default_rng(seed)
    made = [pair(rng, side, index % 3) for index in range(count)]
    valid = np.ones((side, side), bool)
    return [Sample(Pixels(np.moveaxis([a, b], -1, 1), valid), m // 255) for a, b, m in made]


def land_cover(seed, count, dates=1, bands=5, side=64):
    """16-bit tiles of three classes, of which two are squares that are bright in one band."""
    rng, made = np.random.default_rng(seed), []
    for _ in range(count):
        values = rng.integers(500, 900, (dates, bands, side, side), np.uint16)
        mask = np.zeros((side, side), np.uint8)
        for number in (1, 2):
            top, left = rng.integers(side - 24, size=2)
            mask[top : top + 24, left : left + 24] = number
        values[-1, 0][mask == 1] = values[-1, -1][mask == 2] = 3000
        made.append(Sample(Pixels(values, np.ones(mask.shape, bool)), mask))
    return made


def trained(
    steps, training, validation=(), start=None, checkpoint=None, progress=quietly, **recipe
):
    recipe = Recipe(steps=steps, seed=0, **recipe)
    return train(Lesson(training, validation, recipe, start, checkpoint), progress)


def f1(model, tiles=None):
    return Trial.of(model, tiles or samples(2, 6, side=75)).scores.f1
