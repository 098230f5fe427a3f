"""Applying a model to a scene of any size, in overlapping windows that fade into each other."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby, tee
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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


class Row(NamedTuple):
    """What one row of windows gives alone. Its top is yet to fade in from the row above."""

    strip: Strip
    # Chances as (classes, OVERLAP, width), with no classes if the row has nothing to map.
    top: Floats
    bottom: Floats
    valid: NDArray[np.bool_]  # Of the top.
    threshold: NDArray[np.float64]


def map_scene(
    model: Predictor, scene: Readable, first: int = 0, progress: Progress = quietly
) -> Iterator[Strip]:
    rows_at = partial(map_rows, model, scene, model.window)
    return join_rows(rows_at, len(spans(scene.grid.height, model.window)), first, progress)


def join_rows(
    rows_at: Callable[[range], Iterable[Row]], count: int, first: int, progress: Progress
) -> Iterator[Strip]:
    """A strip for each row from the `first` on, the same wherever it starts."""
    begun, above = range(max(first - 1, 0), count), None
    for index, row in zip(begun, rows_at(begun), strict=True):
        if above is not None and above.size and row.top.size:
            _fade_in(row.top, above, _FADE[:, None])
            seam = Prediction(row.top, row.valid, float(row.threshold))
            row.strip[:, :OVERLAP] = class_and_confidence(seam)
        above = row.bottom
        if index >= first:
            yield row.strip
        progress((index + 1) / count)


def map_rows(model: Predictor, scene: Readable, side: int, indices: Iterable[int]) -> Iterator[Row]:
    """Some rows of the windows that are at most `side` pixels across, from top to bottom."""
    columns, all_rows = spans(scene.grid.width, side), spans(scene.grid.height, side)
    rows = [all_rows[index] for index in indices]
    windows = [Window(left, top, wide, tall) for top, tall in rows for left, wide in columns]
    predicted = groupby(_predict(model, scene, windows), lambda pair: pair[0].top)
    coming = next(predicted, None)
    for top, tall in rows:
        is_mapped = coming is not None and coming[0] == top
        yield _row(scene, top, tall, coming[1] if coming and is_mapped else ())
        if is_mapped:
            coming = next(predicted, None)


def _row(
    scene: Readable, top: int, tall: int, predicted: Iterable[tuple[Window, Prediction]]
) -> Row:
    width, height = scene.grid.width, tall - OVERLAP * (top + tall < scene.grid.height)
    strip, valid = np.zeros((2, height, width), np.uint8), np.zeros((height, width), bool)
    upper: Floats = np.zeros(0, np.float32)
    lower = upper
    threshold, beside = 0.0, dict[int, Floats]()
    for window, prediction in predicted:
        chances, left, threshold = prediction.probability, window.left, prediction.threshold
        wide = window.width - OVERLAP * (left + window.width < width)
        if left in beside:
            _fade_in(chances[..., :OVERLAP], beside.pop(left), _FADE)
        beside[left + wide], chances = chances[..., wide:], chances[..., :wide]
        if not upper.size:
            upper = np.zeros((len(chances), min(OVERLAP, height), width), np.float32)
            lower = np.zeros((len(chances), tall - height, width), np.float32)
        part = np.s_[..., left : left + wide]
        upper[part], lower[part] = chances[:, : upper.shape[1]], chances[:, height:]
        valid[part] = prediction.valid[:height, :wide]
        if scene.aoi:
            valid[part] &= scene.aoi.inside(Window(left, top, wide, height))
        strip[part] = class_and_confidence(Prediction(chances[:, :height], valid[part], threshold))
    return Row(strip, upper, lower, valid[:OVERLAP], np.array(threshold))


def _predict(
    model: Predictor, scene: Readable, windows: list[Window]
) -> Iterator[tuple[Window, Prediction]]:
    """Of the windows that have anything to map."""
    windows = scene.aoi.touching(windows) if scene.aoi else windows
    read = zip(windows, chain.from_iterable(scene.read_runs(windows)), strict=True)
    ours, theirs = tee((window, pixels) for window, pixels in read if pixels.valid.any())
    predictions = model.predict(pixels for _, pixels in theirs)
    return ((window, found) for found, (window, _) in zip(predictions, ours, strict=True))


def _fade_in(new: Floats, old: Floats, weights: Floats) -> None:
    new[:] = old + weights * (new - old)


def spans(length: int, most: int) -> list[tuple[int, int]]:
    """The start and length of windows that overlap, as few and as even as can be."""
    count = max(1, math.ceil((length - OVERLAP) / (most - OVERLAP)))
    step = STRIDE * math.ceil(max(length - OVERLAP, 1) / count / STRIDE)
    starts = range(0, max(length - OVERLAP, 1), step)
    return [(start, min(step + OVERLAP, length - start)) for start in starts]
