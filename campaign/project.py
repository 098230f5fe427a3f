"""What a campaign knows of the Label Studio project that it serves."""

from enum import StrEnum, auto
from typing import Any

from pydantic import BaseModel


class Tie(StrEnum):
    CONNECTED = auto()  # As any ML backend: pre-labels and training.
    ATTACHED = auto()  # Order and overlap too.
    DETACHED = auto()


class Training(StrEnum):
    """Where a press of Start Training stands."""

    ASKED = auto()
    DUE = auto()  # The answers of that moment are in.


class Project(BaseModel, frozen=True):
    id: int = 0
    created: int = 0  # Another Label Studio would have another project of the same id.
    title: str = ""
    config: str = ""
    legends: dict[str, list[str]] = {}
    tie: Tie = Tie.DETACHED
    hosts: list[str] = []  # That its images may come from, beside those in the settings.

    # What `detach` undoes.
    own_settings: dict[str, Any] | None = None
    added_backend: bool = False


class Edition(BaseModel, frozen=True):
    """The predictions that Label Studio goes by: one ranking's order and one version's masks."""

    ranking: int = -1
    version: int = 0
    withheld: bool = True
