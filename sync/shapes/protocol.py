"""What the loop needs of a shape of answer. A choice is held as a mask of one value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from campaign.schema import Answer
from label_configs.results import Mask
from quality_plugins.masks.protocol import MaskTile, Snapshot
from quality_plugins.qualification import Standing
from quality_plugins.warning_signs import Habit


@dataclass(frozen=True)
class Merged:
    value: Mask
    confidence: float
    in_doubt: bool  # Whether another answer is worth asking for.
    disputed: bool


@dataclass(frozen=True)
class Judgement:
    standing: Standing
    score: dict[str, Any] | None
    skill: float | None


class AnswerShape(Protocol):
    @property
    def method(self) -> str:
        """The aggregator's name."""

    @property
    def fitted_tiles(self) -> int:
        """About the most that `fit` is given, beside gold. More would teach it nothing new."""

    def fit(self, tiles: Iterable[MaskTile]) -> Snapshot:
        """Learn about the annotators."""

    def merge(
        self, tile: MaskTile, snapshot: Snapshot, skill: Mapping[str, float], model: Mask | None
    ) -> Merged: ...

    def judge(self, checked: Sequence[Answer]) -> Judgement:
        """Of one person, by their answers that have a truth, oldest first."""

    def habit(self, bare: Habit, value: Mask, prelabel: Mask | None) -> Habit:
        """`bare`, with what warning signs need of the value."""
