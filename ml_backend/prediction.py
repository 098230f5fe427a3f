"""What a model says of one tile."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from imagery.masks import NODATA, Mask

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Prediction:
    probability: Floats
    """(classes, height, width). Class 0, the background, is certain where there is no data."""

    valid: NDArray[np.bool_]

    threshold: float = 0.5
    """A class is drawn from this share of what it and the background have between them."""

    signature: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """What the doubtful parts of the tile look like to the network. Like tiles have like ones."""

    @cached_property
    def mask(self) -> Mask:
        background, others = self.probability[0], self.probability[1:]
        is_drawn = others.max(axis=0) * (1 - self.threshold) >= background * self.threshold
        # argmax down the first axis is slow, and with one class there is nothing to choose.
        classes = is_drawn if len(others) == 1 else is_drawn * (others.argmax(axis=0) + 1)
        return np.where(self.valid, classes.astype(np.uint8), np.uint8(NODATA))
