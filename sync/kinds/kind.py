"""What a kind of campaign brings to the loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from imagery.acquisition import Acquisition, Address
from imagery.any_mask import AnyMask, open_any_mask
from imagery.matching import Match, masks_for
from imagery.raster import Placed
from imagery.scene import Readable, open_scene
from label_configs.choose import Choose
from label_configs.legend import MOST_CLASSES, Legend
from label_configs.question import Form, Outline, Question
from ml_backend.learner import Learner
from ml_backend.progress import Progress
from sync.errors import SyncError
from sync.kinds.rules import ORDINARY, Rules

if TYPE_CHECKING:
    from imagery.features import Feature
    from sync.addition import Addition
    from sync.loop import Loop

# Questions that have jobs of their own, for any kind that asks them.
TRIAGE, AREA, EXPERT = "triage", "area", "expert"

FindScenes = Callable[[Sequence[Address], Sequence[Acquisition]], list[Match]]


@dataclass(frozen=True)
class Kind:
    questions: tuple[Question, ...]
    """New tiles, gold, given labels and the model are the last's."""
    classes: Legend
    """What the model tells apart."""
    find_scenes: FindScenes
    """From the arguments of `terraloop add`, and the imagery that the campaign has."""
    learner: Learner
    open_scene: Callable[[Sequence[Acquisition]], AbstractContextManager[Readable]] = open_scene
    rules: Mapping[str, Rules] = field(default_factory=dict)
    """Of the questions that are not ordinary."""
    find_masks: Callable[[Sequence[Match], Path], dict[str, Path]] = masks_for
    open_mask: Callable[[Path, Placed, Legend], AbstractContextManager[AnyMask]] = open_any_mask
    tile_size: int | None = None
    """In place of the setting."""
    expert_legend: Legend | None = None
    add: "Callable[[Loop, Addition, Progress], dict[str, Any]] | None" = None
    """In place of cutting scenes into tiles. It gives how much of what was added."""
    table: "Callable[[Loop, Progress], list[Feature]] | None" = None
    """Its results as rows, which are then exported in place of polygons."""
    inputs: tuple[str, ...] = ("imagery", "gold", "labels", "aoi")
    """The files that the console asks for."""

    @property
    def expert_classes(self) -> Legend:
        return self.expert_legend or self.classes

    @property
    def legends(self) -> dict[str, list[str]]:
        """All that stored labels go by."""
        return {"model": list(self.classes.names), EXPERT: list(self.expert_classes.names)}

    @property
    def learned(self) -> Question:
        return self.questions[-1]

    @property
    def has_model(self) -> bool:
        return len(self.classes.names) <= MOST_CLASSES

    @property
    def draws(self) -> bool:
        return isinstance(self.learned, Outline)

    def asks(self, name: str) -> bool:
        return any(question.name == name for question in self.questions)

    def rules_of(self, name: str) -> Rules:
        return self.rules.get(name, ORDINARY)

    def form(self, name: str) -> Form:
        """A question of a kind that has personal queues."""
        return cast(Form, self.question(name))

    def question(self, name: str) -> Question:
        return next(question for question in self.questions if question.name == name)


def no_scenes(remedy: str) -> FindScenes:
    def refuse(sources: Sequence[Address], known: Sequence[Acquisition]) -> list[Match]:
        raise SyncError(remedy)

    return refuse


def area_question(mapped: Form, ask: str, brief: str) -> Choose:
    """The true class of one pixel of the map."""
    brief = f"Judge only the pixel that the cross hairs point at. The map's brief was: {brief}"
    return Choose(AREA, "Area", ask, brief, mapped.legend, mapped.views, "point")
