"""What the loop needs of a model and of its training. Importing this does not import torch."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from imagery.masks import NODATA, Mask
from imagery.scene import Pixels
from ml_backend.samples import Sample

Probability = NDArray[np.float32]
"""Of change, for each pixel: (height, width), and 0 where there is no data."""

Progress = Callable[[float], None]
"""Called with the share of the work that is done."""


def quietly(done: float) -> None:
    """The Progress of work that nobody watches."""


def part_of(progress: Progress, index: int, parts: int) -> Progress:
    """The Progress of one among several equal parts of the work."""
    return lambda done: progress((index + done) / parts)


class Model(Protocol):
    @property
    def threshold(self) -> float:
        """The probability from which a pixel counts as changed."""

    def probability(self, pixels: Pixels) -> Probability: ...

    def save(self, path: Path) -> None: ...


class Learner(Protocol):
    def prepare(self) -> None:
        """Fetch whatever a first training needs, so that a failure shows at once."""

    def train(
        self,
        training: Sequence[Sample],
        validation: Sequence[Sample],
        seconds: float,
        start: Path | None = None,
        progress: Progress = quietly,
    ) -> Model:
        """Learn for about `seconds`, from the model at `start` if there is one."""

    def load(self, path: Path) -> Model: ...


def predicted_mask(model: Model, pixels: Pixels) -> Mask:
    changed = model.probability(pixels) >= model.threshold
    return np.where(pixels.valid, changed, np.uint8(NODATA))
