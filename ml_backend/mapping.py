"""Applying a model to a scene of any size, in overlapping windows that fade into each other."""

import math
from collections.abc import Iterator
from itertools import chain, groupby, tee

import numpy as np

from imagery.grid import Window
from imagery.map_files import Strip
from imagery.scene import Readable
from ml_backend.learner import Predictor
from ml_backend.prediction import Floats, Prediction
from ml_backend.progress import Progress, quietly

OVERLAP = 32
STRIDE = 32  # Windows start at multiples of this, so that a network sees each pixel the same way.
_FADE = ((np.arange(OVERLAP) + 0.5) / OVERLAP).astype(np.float32)


def class_and_confidence(prediction: Prediction) -> Strip:
    classes = prediction.mask * prediction.valid
    chances = prediction.probability
    if len(chances) == 2:
        chosen = np.where(classes.view(bool), chances[1], chances[0])
    else:
        chosen = np.take_along_axis(chances, classes[None], axis=0)[0]
    return np.stack([classes, percent(chosen) * prediction.valid])


def percent(share: Floats) -> Strip:
    """From 1, since 0 stands for no data."""
    return np.maximum((share * 100 + 0.5).astype(np.uint8), 1)


def map_scene(
    model: Predictor, scene: Readable, first: int = 0, progress: Progress = quietly
) -> Iterator[Strip]:
    """A strip for each row of windows from the `first` on, the same wherever it starts."""
    width, height = scene.grid.width, scene.grid.height
    rows, columns = spans(height, model.window), spans(width, model.window)
    begun = range(max(first - 1, 0), len(rows))  # A row fades in from the one above it.
    windows = [Window(x, rows[n][0], w, rows[n][1]) for n in begun for x, w in columns]
    predicted = groupby(_predict(model, scene, windows), lambda pair: pair[0].top)
    coming = next(predicted, None)
    below: dict[int, Floats] = {}
    for index in begun:
        top, tall = rows[index]
        strip = np.zeros((2, tall - OVERLAP * (top + tall < height), width), np.uint8)
        above, below, beside = below, {}, dict[int, Floats]()
        if coming and coming[0] == top:
            for window, prediction in coming[1]:
                chances, left = prediction.probability, window.left
                wide = window.width - OVERLAP * (left + window.width < width)
                if left in beside:
                    _fade_in(chances[..., :OVERLAP], beside.pop(left), _FADE)
                beside[left + wide], chances = chances[..., wide:], chances[..., :wide]
                if left in above:
                    _fade_in(chances[:, :OVERLAP], above[left], _FADE[:, None])
                done = Window(left, top, wide, strip.shape[1])
                below[left] = chances[:, done.height :].copy()
                strip[..., left : left + wide] = _finished(scene, done, chances, prediction)
            coming = next(predicted, None)
        if index >= first:
            yield strip
        progress((index + 1) / len(rows))


def strip_top(model: Predictor, scene: Readable, index: int) -> int:
    return [*(top for top, _ in spans(scene.grid.height, model.window)), scene.grid.height][index]


def _predict(
    model: Predictor, scene: Readable, windows: list[Window]
) -> Iterator[tuple[Window, Prediction]]:
    """Of the windows that have anything to map."""
    windows = scene.aoi.touching(windows) if scene.aoi else windows
    read = zip(windows, chain.from_iterable(scene.read_runs(windows)), strict=True)
    ours, theirs = tee((window, pixels) for window, pixels in read if pixels.valid.any())
    predictions = model.predict(pixels for _, pixels in theirs)
    return ((window, found) for found, (window, _) in zip(predictions, ours, strict=True))


def _finished(scene: Readable, done: Window, chances: Floats, whole: Prediction) -> Strip:
    valid = whole.valid[: done.height, : done.width]
    if scene.aoi:
        valid = valid & scene.aoi.inside(done)
    return class_and_confidence(Prediction(chances[:, : done.height], valid, whole.threshold))


def _fade_in(new: Floats, old: Floats, weights: Floats) -> None:
    new[:] = old + weights * (new - old)


def spans(length: int, most: int) -> list[tuple[int, int]]:
    """The start and length of windows that overlap, as few and as even as can be."""
    count = max(1, math.ceil((length - OVERLAP) / (most - OVERLAP)))
    step = STRIDE * math.ceil(max(length - OVERLAP, 1) / count / STRIDE)
    starts = range(0, max(length - OVERLAP, 1), step)
    return [(start, min(step + OVERLAP, length - start)) for start in starts]
