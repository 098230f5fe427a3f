"""Query by committee: first what five networks, trained on the same labels, disagree on."""

from collections.abc import Sequence

import numpy as np

from ml_backend.prediction import Prediction
from ml_backend.selection.strategy import Strategy
from ml_backend.selection.uncertainty import mean_entropy


class Committee(Strategy):
    committee = ("unet", "unet++", "linknet", "deeplabv3+", "fpn")

    def difficulty(self, predictions: Sequence[Prediction]) -> float:
        """The entropy of each pixel's votes. A pixel without data gets none."""
        votes = np.stack([prediction.mask for prediction in predictions])
        classes = range(len(predictions[0].probability))
        return mean_entropy(np.stack([(votes == c).mean(0, dtype=np.float32) for c in classes]))
