"""Change without training, by iteratively reweighted multivariate alteration detection.

IR-MAD (Nielsen, 2007) finds the mixtures of bands that agree best between two dates. What they
still disagree on is change, whatever the light, the haze or the sensor's gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import NDArray

from imagery.scene import Pixels, values_of

Floats = NDArray[np.float32]

MOST_PIXELS = 30_000
ROUNDS = 5  # With many more, the weight gathers on one kind of ground, and the rest is all change.
RIDGE = 1e-4
SMOOTHING = 0.7  # Pixels.
# Otsu's method always finds two classes. Noise alone does not reach this multiple of its median.
QUIET = 2


@dataclass(frozen=True)
class Alteration:
    """Fitted once for a whole scene: fitted on one tile, it would explain the change away."""

    mean: NDArray[np.float64]  # (2, bands), of the ground that did not change.
    deviation: NDArray[np.float64]
    variates: NDArray[np.float64]  # (bands, 2 * bands), each of unit variance on that ground.
    threshold: float = 1

    @classmethod
    def fit(cls, sample: Sequence[Pixels]) -> "Alteration":
        """A single date is compared with itself, and so holds no change."""
        values = np.concatenate(values_of(sample, MOST_PIXELS)[[0, -1]])
        weights = np.ones(values.shape[1])
        for _ in range(ROUNDS):
            mean = values @ weights / weights.sum()
            centred = values - mean[:, None]
            covariance = (centred * weights) @ centred.T / weights.sum()
            deviation = np.sqrt(np.where(covariance.diagonal() > 1e-20, covariance.diagonal(), 1))
            variates = _variates(covariance / np.outer(deviation, deviation)) / deviation
            weights = scipy.special.chdtrc(len(variates), np.square(variates @ centred).sum(axis=0))
        fitted = cls(mean.reshape(2, -1), deviation.reshape(2, -1), variates)
        distances = np.concatenate([fitted._distance(p)[p.valid][::3] for p in sample])
        floor = max(QUIET * float(np.median(distances)), len(variates) ** 0.5)
        return replace(fitted, threshold=max(_otsu(distances), floor))

    def confidence(self, pixels: Pixels) -> Floats:
        """From 0 to 1, and a half at the threshold. It ranks, but is not a probability."""
        odds = np.square(np.square(self._distance(pixels) / np.float32(self.threshold)))
        return np.asarray(1 - 1 / (1 + odds))

    def balanced(self, pixels: Pixels) -> Floats:
        """(2, bands, height, width), in units that make unchanged ground alike on both dates."""
        values = pixels.bands[[0, -1]]
        if not pixels.valid.all():
            values = np.where(pixels.valid, values, self.mean[..., None, None])
        mean, deviation = np.array([self.mean, self.deviation], np.float32)[..., None, None]
        return np.asarray((values.astype(np.float32) - mean) / deviation)

    def _distance(self, pixels: Pixels) -> Floats:
        variates = (self.variates * self.deviation.ravel()).astype(np.float32)
        altered = variates @ self.balanced(pixels).reshape(variates.shape[1], -1)
        squared = np.einsum("vp,vp->p", altered, altered).reshape(pixels.valid.shape).clip(max=1e12)
        smooth = scipy.ndimage.gaussian_filter(squared, SMOOTHING, truncate=3)
        return np.asarray(np.sqrt(smooth) * pixels.valid)


def _variates(correlation: NDArray[np.float64]) -> NDArray[np.float64]:
    """The differences between the dates' canonical variates."""
    bands = len(correlation) // 2
    steadied = correlation + RIDGE * np.eye(2 * bands)
    first, second = (
        scipy.linalg.inv(scipy.linalg.cholesky(steadied[part, part], lower=True))
        for part in (np.s_[:bands], np.s_[bands:])
    )
    left, agreement, right = scipy.linalg.svd(first @ steadied[:bands, bands:] @ second.T)
    differences = np.hstack([left.T @ first, -right @ second])
    return np.asarray(differences / np.sqrt(2 * (1 - agreement))[:, None])


def _otsu(values: Floats) -> float:
    """The cut that leaves the least variance on its two sides (Otsu, 1979)."""
    counts, edges = np.histogram(values, 256, (0, float(np.quantile(values, 0.999)) + 1e-6))
    below, sums = counts.cumsum()[:-1], (counts * edges[1:]).cumsum()
    between = (sums[-1] * below - sums[:-1] * counts.sum()) ** 2 / (
        1 + below * (counts.sum() - below)
    )
    return float(edges[1 + between.argmax()])
