"""What is asked of a tile."""

from collections.abc import Mapping
from typing import Literal, Protocol, runtime_checkable

from label_configs.prompts import Prompt
from label_configs.results import Mask, Result, Shape

Framing = Literal["tile", "point", "chip", "series"]
"""A picture of the tile, with its middle pixel marked, its surroundings, or other dates too."""


class Question(Protocol):
    """A legend, with the translation between Label Studio's results and arrays."""

    @property
    def name(self) -> str:
        """How the database knows this question."""

    @property
    def legend(self) -> tuple[str, ...]:
        """The classes that an answer's values 0, 1, ... stand for."""

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        """What was submitted, or None if the person could not tell. Raises ResultError.

        A choice is an array of one value.
        """

    def to_result(self, value: Mask) -> Result:
        """A value as a pre-label."""


@runtime_checkable
class Outline(Question, Protocol):
    """A question that is answered with a mask, whose class 0 is the background."""

    @property
    def views(self) -> tuple[str, ...]:
        """The pictures that a task shows, in the order of the tile's dates."""

    def prompt(self, result: object) -> Prompt | None:
        """What the clicks and boxes of a smart tool ask for."""


class Form(Question, Protocol):
    """A question whose config is Terraloop's own, so that it can be put in a personal queue."""

    @property
    def views(self) -> tuple[str, ...]: ...

    @property
    def title(self) -> str:
        """What its projects are called, before their owners' names. A kind's main one has none."""

    @property
    def framing(self) -> Framing: ...

    @property
    def assisted(self) -> bool:
        """Whether it shows smart tools, which need an ML backend."""

    def config(self) -> str:
        """The labelling interface, as Label Studio XML."""

    def instructions(self) -> str:
        """HTML for the editor's help."""

    def task_data(self, urls: Mapping[str, str]) -> dict[str, str]:
        """The fields that the config reads, given the URL of each view."""
