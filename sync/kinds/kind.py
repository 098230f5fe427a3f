"""What a kind of campaign brings to the loop."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from imagery.matching import Match
from imagery.scene import Readable, open_scene
from label_configs.question import Form, Outline, Question
from ml_backend.learner import Learner


@dataclass(frozen=True)
class Kind:
    questions: tuple[Question, ...]
    """Every tile enters the pool under each. Gold, given labels and the model are the last's."""

    find_scenes: Callable[[Sequence[Path]], list[Match]]
    """From the arguments of `terraloop add`."""

    learner: Learner

    open_scene: Callable[[Sequence[Path]], AbstractContextManager[Readable]] = open_scene

    @property
    def learned(self) -> Question:
        return self.questions[-1]

    @property
    def has_model(self) -> bool:
        return isinstance(self.learned, Outline)

    def form(self, name: str) -> Form:
        """A question of a kind that has personal queues."""
        return cast(Form, self.question(name))

    def question(self, name: str) -> Question:
        return next(question for question in self.questions if question.name == name)
