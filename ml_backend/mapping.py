"""Applying a model to a scene of any size."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from imagery.grid import Window
from imagery.masks import NODATA, Mask
from imagery.scene import Pixels, Scene
from ml_backend.learner import Model, Progress, quietly

WINDOW = 384  # Larger ones fall out of the processor's cache.
OVERLAP = 48


def map_scene(model: Model, scene: Scene, progress: Progress = quietly) -> Iterator[Mask]:
    """The scene's mask in strips of whole rows, from the top.

    Windows overlap, and each counts for less towards its edge, so that no seam shows. Only one row
    of windows is held at a time.
    """
    width, height = scene.grid.width, scene.grid.height
    carried: NDArray[np.float32] = np.zeros((2, 0, width), np.float32)
    tops = _starts(height)
    for top in tops:
        rows = min(WINDOW, height - top)
        strip = scene.read(Window(0, top, width, rows))
        sums = np.zeros((2, rows, width), np.float32)  # Of weighted probability, and of weight.
        sums[:, : carried.shape[1]] = carried
        for left in _starts(width):
            part = np.s_[..., left : left + WINDOW]
            pixels = Pixels(strip.bands[part], strip.valid[part])
            if pixels.valid.any():
                weight = np.outer(*map(_taper, pixels.valid.shape))
                sums[part] += (weight * model.probability(pixels), weight)
        finished = rows if top == tops[-1] else WINDOW - OVERLAP
        carried = sums[:, finished:]
        changed = sums[0, :finished] >= model.threshold * sums[1, :finished]
        yield np.where(strip.valid[:finished], changed, np.uint8(NODATA))
        progress((top + finished) / height)


def _starts(length: int) -> range:
    return range(0, max(length - OVERLAP, 1), WINDOW - OVERLAP)


def _taper(length: int) -> NDArray[np.float32]:
    from_edge = np.minimum(np.arange(1, length + 1), np.arange(length, 0, -1))
    return np.asarray(np.minimum(from_edge, OVERLAP), np.float32)
