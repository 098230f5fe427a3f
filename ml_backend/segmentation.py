"""The learner for masks, of which a class for a whole chip is one with a single pixel.

It imports torch only when it has work for it.
"""

from pathlib import Path

from ml_backend.learner import Lesson, Model
from ml_backend.progress import Progress, quietly
from ml_backend.recipe import FUSION, Recipe


class Segmentation:
    def prepare(self, recipe: Recipe) -> None:
        from ml_backend.pretrained import encoder_weights

        recipe.check()
        encoder_weights(recipe.encoder)

    def train(self, lesson: Lesson, progress: Progress = quietly) -> Model:
        from ml_backend.fusion import train_fusion
        from ml_backend.training import train

        return (train_fusion if lesson.recipe.network == FUSION else train)(lesson, progress)

    def load(self, path: Path) -> Model:
        from ml_backend.fusion import FusedModel
        from ml_backend.model import load_members

        members, record = load_members(path)
        return members[0] if len(members) == 1 else FusedModel(members, record)
