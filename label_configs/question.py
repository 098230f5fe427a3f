"""What is asked of a tile."""

from collections.abc import Mapping
from typing import Any, Protocol

from label_configs.results import Mask, Shape


class Question(Protocol):
    """A label config and a legend, with the translation between Label Studio and arrays."""

    @property
    def name(self) -> str:
        """How the database knows this question."""

    @property
    def legend(self) -> tuple[str, ...]:
        """The classes that an answer's values 0, 1, ... stand for."""

    @property
    def views(self) -> tuple[str, ...]:
        """The pictures that a task shows, in the order of the tile's dates."""

    def config(self) -> str:
        """The labelling interface, as Label Studio XML."""

    def instructions(self) -> str:
        """HTML for the editor's help."""

    def task_data(self, urls: Mapping[str, str]) -> dict[str, str]:
        """The fields that the config reads, given the URL of each view."""

    def to_result(self, value: Mask) -> list[dict[str, Any]]:
        """A value as regions that a person can correct."""

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        """What was submitted, or None if the person could not tell. Raises ResultError."""
