"""What the readers make of a table, a folder or an export."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from imagery.grid import Grid
from quality_plugins.masks.protocol import MaskTile


@dataclass(frozen=True)
class ChoiceAnswers:
    """Three columns, oldest answer first. `seconds` is by task and annotator."""

    tasks: Sequence[str]
    annotators: Sequence[str]
    labels: Sequence[str]
    gold: Mapping[str, str] = field(default_factory=dict)
    seconds: Mapping[tuple[str, str], float] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Place:
    """Where a task's masks lie, and the file that says so."""

    name: str
    grid: Grid


@dataclass(frozen=True)
class MaskAnswers:
    """Tiles are read when they are needed, so that only one at a time is unpacked."""

    tiles: Mapping[str, Callable[[], MaskTile]]
    legend: Sequence[str]  # from the background, 0
    files: Sequence[Path] = ()
    places: Mapping[str, Place] = field(default_factory=dict)  # of the georeferenced tasks
    seconds: Mapping[tuple[str, str], float] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def file_name(self, task: str) -> str:
        """Of its label."""
        return task + (".tif" if task in self.places else ".png")
