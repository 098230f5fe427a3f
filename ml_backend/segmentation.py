"""The learner for masks. It imports torch only when it has work for it."""

from collections.abc import Sequence
from pathlib import Path

from ml_backend.learner import Model, Progress, quietly
from ml_backend.samples import Sample


class Segmentation:
    def prepare(self) -> None:
        from ml_backend.pretrained import encoder_weights

        encoder_weights()

    def train(
        self,
        training: Sequence[Sample],
        validation: Sequence[Sample],
        seconds: float,
        start: Path | None = None,
        progress: Progress = quietly,
    ) -> Model:
        from ml_backend.training import train

        return train(training, validation, seconds, start, progress)

    def load(self, path: Path) -> Model:
        from ml_backend.model import SegmentationModel

        return SegmentationModel.load(path)
