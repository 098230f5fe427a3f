"""What the loop needs of a model and of its training. Importing this does not import torch."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from imagery.scene import Layout, Pixels
from ml_backend.prediction import Prediction
from ml_backend.progress import Progress, quietly
from ml_backend.recipe import Recipe, Record
from ml_backend.samples import Sample


@dataclass(frozen=True)
class Lesson:
    training: Sequence[Sample]
    validation: Sequence[Sample]
    recipe: Recipe

    start: "Path | Model | None" = None
    """A model to go on from, if it has the recipe's architecture."""

    checkpoint: Path | None = None
    """Where progress is kept, and taken up by a later lesson with the same recipe.

    Name it after whatever else must be the same, and delete it once the model is stored.
    """
    legend: Sequence[str] = ()


class Predictor(Protocol):
    @property
    def window(self) -> int:
        """The side of the tiles that it gets through a large scene fastest in."""

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        """In order. It may read a few tiles ahead."""


class Model(Predictor, Protocol):
    @property
    def layout(self) -> Layout: ...

    @property
    def record(self) -> Record: ...

    def save(self, path: Path) -> None: ...


class Learner(Protocol):
    def prepare(self, recipe: Recipe) -> None:
        """Fetch whatever a first training needs, so that a failure shows at once."""

    def train(self, lesson: Lesson, progress: Progress = quietly) -> Model: ...

    def load(self, path: Path) -> Model: ...
