"""What a tile's change looks like: its score, and histograms of 14 features of its pixels."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from imagery.alteration import Alteration, Floats
from imagery.scene import Pixels

BINS = 16
SIDE = 128  # A tile is described from about this many pixels a side.


@dataclass(frozen=True)
class Signature:
    score: float  # The mean of its pixels' change confidence.
    histograms: NDArray[np.float16]  # Roots of shares, so that a small object still shows.

    @classmethod
    def of(cls, pixels: Pixels, alteration: Alteration) -> "Signature":
        confidence = alteration.confidence(pixels)
        features = np.stack([confidence, *_features(alteration.balanced(pixels))])
        bins: NDArray[np.uint8] = (
            (features * BINS).clip(0, BINS - 1).astype(np.uint8).reshape(len(features), -1)
        )
        if not pixels.valid.all():
            bins = bins[:, pixels.valid.ravel()]
        counts = np.concatenate([np.bincount(feature, minlength=BINS) for feature in bins])
        known = max(bins.shape[1], 1)
        return cls(float(confidence.sum() / known), np.sqrt(counts / known).astype(np.float16))


def _features(balanced: Floats) -> list[Floats]:
    """Thirteen, each mostly from 0 to 1. Arrays are (2, height, width), before and after."""
    light = balanced.mean(axis=1)
    tint = balanced[:, 0] - balanced[:, -1]
    colourful = balanced.max(axis=1) - balanced.min(axis=1)
    down, across = (np.diff(light, axis=axis, append=light.take([-1], axis)) for axis in (1, 2))
    energy = _around(down**2 + across**2, 5).clip(0)
    edges, spots = np.sqrt(energy), light - _around(light, 15)
    same_edges = _around(down[0] * down[1] + across[0] * across[1], 5)
    return [
        *(light / 12 + 0.5),
        (light[1] - light[0]) / 12 + 0.5,
        *(edges / 4),
        (edges[1] - edges[0]) / 5 + 0.5,
        same_edges / (edges[0] * edges[1] + 0.01) / 2 + 0.5,
        *(colourful / 2.5),
        (colourful[1] - colourful[0]) / 4 + 0.5,
        (tint[1] - tint[0]) / 5 + 0.5,
        spots[1] / 10 + 0.5,
        (spots[1] - spots[0]) / 10 + 0.5,
    ]


def _around(values: Floats, side: int) -> Floats:
    return np.asarray(scipy.ndimage.uniform_filter(values, side, axes=(-2, -1)))
