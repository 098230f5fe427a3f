from collections.abc import Sequence

from ml_backend.prediction import Prediction
from ml_backend.selection.strategy import Strategy


class MostChange(Strategy):
    """For a survey that may be cut short: first the tiles where the model sees the most."""

    def difficulty(self, predictions: Sequence[Prediction]) -> float:
        background = predictions[0].probability[0]
        return 1 - float(background.mean())
