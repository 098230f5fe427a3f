"""Predictors that need no training."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from imagery.alteration import Alteration
from imagery.scene import Pixels
from ml_backend.prediction import Prediction


@dataclass(frozen=True)
class Detector:
    """Change of any kind. Without an alteration to go by, it finds none."""

    alteration: Alteration | None
    window: int = 384

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        for pixels in tiles:
            change = np.zeros(pixels.valid.shape, np.float32)
            if self.alteration:
                change = self.alteration.confidence(pixels)
            yield Prediction(np.stack([1 - change, change]), pixels.valid)
