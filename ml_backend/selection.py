"""How much a tile would teach the model."""

import numpy as np

from ml_backend.learner import Probability


def mean_entropy(probability: Probability) -> float:
    """In bits a pixel: 0 where the model is sure throughout, and 1 where it has no idea."""
    p = np.clip(probability, 1e-6, 1 - 1e-6)
    return float(-np.mean(p * np.log2(p) + (1 - p) * np.log2(1 - p)))
