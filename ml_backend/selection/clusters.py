"""Kinds of change: tiles whose signatures are alike."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

MOST_CLUSTERS = 100
MOST_FITTED = 4000


@dataclass(frozen=True)
class Clusters:
    numbers: NDArray[np.intp]  # Each tile's, from 0 for the cluster that has changed most.
    typicality: NDArray[np.intp]  # Its place in its cluster, from 0 for the nearest to the centre.

    @classmethod
    def of(cls, signatures: ArrayLike, scores: ArrayLike) -> "Clusters":
        """By k-means, into about the root of the count of tiles."""
        points, rng = np.asarray(signatures, np.float32), np.random.default_rng(0)
        fitted = np.unique(points[rng.permutation(len(points))[:MOST_FITTED]], axis=0)
        count = min(round(len(fitted) ** 0.5), MOST_CLUSTERS)
        with warnings.catch_warnings(action="ignore"):  # Of a cluster that ends up empty.
            centres, _ = scipy.cluster.vq.kmeans2(
                fitted, fitted[rng.permutation(len(fitted))[:count]], 20
            )
        found, distances = scipy.cluster.vq.vq(points, centres)
        _, found, sizes = np.unique(found, return_inverse=True, return_counts=True)
        change = np.bincount(found, np.asarray(scores)) / sizes
        numbers = np.argsort(np.argsort(-change))[found]
        order = np.lexsort([distances, numbers])
        places = np.arange(len(order)) - np.searchsorted(numbers[order], numbers[order])
        return cls(numbers, places[np.argsort(order)])

    def typical_first(self) -> NDArray[np.intp]:
        """Each cluster's most typical tile, then each one's second, and so on."""
        return np.asarray(np.lexsort([self.numbers, self.typicality]))
