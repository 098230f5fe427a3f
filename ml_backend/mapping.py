"""Applying a model to a scene of any size."""

from collections.abc import Iterator

import numpy as np

from imagery.grid import Window
from imagery.masks import Mask
from imagery.scene import Pixels, Scene
from ml_backend.learner import Model
from ml_backend.prediction import Floats, Prediction
from ml_backend.progress import Progress, quietly

WINDOW = 384  # Larger ones fall out of the processor's cache.
OVERLAP = 48


def map_scene(model: Model, scene: Scene, progress: Progress = quietly) -> Iterator[Mask]:
    """The scene's mask in strips of whole rows, from the top.

    Windows overlap, and each counts for less towards its edge, so that no seam shows. Only one row
    of windows is held at a time.
    """
    width, height, classes = scene.grid.width, scene.grid.height, model.record.recipe.classes
    carried: Floats = np.zeros((classes, 0, width), np.float32)
    tops, threshold = _starts(height), 0.5
    for top in tops:
        rows = min(WINDOW, height - top)
        strip = scene.read(Window(0, top, width, rows))
        # A mask depends only on the ratios of the classes, so the weights need not add up to 1.
        sums = np.zeros((classes, rows, width), np.float32)
        sums[:, : carried.shape[1]] = carried
        parts = [np.s_[..., left : left + WINDOW] for left in _starts(width)]
        parts = [part for part in parts if strip.valid[part].any()]
        predictions = model.predict(Pixels(strip.bands[part], strip.valid[part]) for part in parts)
        for part, prediction in zip(parts, predictions, strict=True):
            sums[part] += np.outer(*map(_taper, prediction.valid.shape)) * prediction.probability
            threshold = prediction.threshold
        finished = rows if top == tops[-1] else WINDOW - OVERLAP
        carried = sums[:, finished:]
        yield Prediction(sums[:, :finished], strip.valid[:finished], threshold).mask
        progress((top + finished) / height)


def _starts(length: int) -> range:
    return range(0, max(length - OVERLAP, 1), WINDOW - OVERLAP)


def _taper(length: int) -> Floats:
    from_edge = np.minimum(np.arange(1, length + 1), np.arange(length, 0, -1))
    return np.asarray(np.minimum(from_edge, OVERLAP), np.float32)
