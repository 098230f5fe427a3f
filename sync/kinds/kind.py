"""What a kind of campaign brings to the loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from imagery.matching import Match
from label_configs.question import Question
from ml_backend.learner import Learner


@dataclass(frozen=True)
class Kind:
    questions: tuple[Question, ...]
    """Every tile enters the pool under each. Gold, given labels and the model are the last's."""

    find_scenes: Callable[[Sequence[Path]], list[Match]]
    """From the arguments of `terraloop add`."""

    learner: Learner

    @property
    def learned(self) -> Question:
        return self.questions[-1]

    def question(self, name: str) -> Question:
        return next(question for question in self.questions if question.name == name)
