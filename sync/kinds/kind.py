"""What a kind of campaign brings to the loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import cast

from imagery.acquisition import Acquisition, Address
from imagery.matching import Match
from imagery.scene import Readable, open_scene
from label_configs.choose import Choose
from label_configs.question import Form, Outline, Question
from ml_backend.learner import Learner

# Questions that have jobs of their own, for any kind that asks them.
TRIAGE, AREA = "triage", "area"


@dataclass(frozen=True)
class Kind:
    questions: tuple[Question, ...]
    """New tiles, gold, given labels and the model are the last's."""
    find_scenes: Callable[[Sequence[Address], Sequence[Acquisition]], list[Match]]
    """From the arguments of `terraloop add`, and the imagery that the campaign has."""
    learner: Learner
    open_scene: Callable[[Sequence[Acquisition]], AbstractContextManager[Readable]] = open_scene
    overlaps: Mapping[str, int] = field(default_factory=dict)
    """Of the questions that take a set number of answers, whatever quality.overlap is."""

    @property
    def learned(self) -> Question:
        return self.questions[-1]

    @property
    def has_model(self) -> bool:
        return isinstance(self.learned, Outline)

    @property
    def draws(self) -> bool:
        return isinstance(self.learned, Outline)

    def asks(self, name: str) -> bool:
        return any(question.name == name for question in self.questions)

    def form(self, name: str) -> Form:
        """A question of a kind that has personal queues."""
        return cast(Form, self.question(name))

    def question(self, name: str) -> Question:
        return next(question for question in self.questions if question.name == name)


def area_question(mapped: Form, ask: str, brief: str) -> Choose:
    """The true class of one pixel of the map."""
    brief = f"Judge only the pixel that the cross hairs point at. The map's brief was: {brief}"
    return Choose(AREA, "Area", ask, brief, mapped.legend, mapped.views, marks_centre=True)
