"""The learner for masks. It imports torch only when it has work for it."""

from pathlib import Path

from ml_backend.learner import Lesson, Model
from ml_backend.progress import Progress, quietly
from ml_backend.recipe import Recipe


class Segmentation:
    def prepare(self, recipe: Recipe) -> None:
        from ml_backend.pretrained import encoder_weights

        recipe.check()
        encoder_weights(recipe.encoder)

    def train(self, lesson: Lesson, progress: Progress = quietly) -> Model:
        from ml_backend.training import train

        return train(lesson, progress)

    def load(self, path: Path) -> Model:
        from ml_backend.model import SegmentationModel

        return SegmentationModel.load(path)
