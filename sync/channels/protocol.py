"""What the jobs know of a channel. Every call may be repeated, and may raise ChannelError."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from label_configs.question import Form


@dataclass(frozen=True)
class QueueSpec:
    id: int
    owner: str
    question: Form
    paused: bool


@dataclass(frozen=True)
class Offer:
    """All that a channel learns of an assignment: not its tile, and not its purpose."""

    key: str
    prelabel: list[dict[str, Any]]
    fields: Mapping[str, object] = field(default_factory=dict)  # That its config shows.
    goes_first: bool = False


@dataclass(frozen=True)
class Submission:
    id: str
    author: str
    result: Any
    skipped: bool
    seconds: float | None
    at: datetime
    starred: bool = False  # As ground truth.


@dataclass(frozen=True)
class Task:
    """An offer as it now stands, with all of its submissions."""

    id: str
    key: str
    is_served: bool
    submissions: Sequence[Submission]


@dataclass(frozen=True)
class Collected:
    tasks: Sequence[Task]
    cursor: str | None


class Channel(Protocol):
    @property
    def name(self) -> str:
        """Tells one server from another."""

    def now(self) -> datetime: ...

    def members(self) -> list[str]:
        """The email address of everyone who could answer."""

    def open(self, queue: QueueSpec, address: str | None) -> str:
        """Make the queue exist as specified. Another address than that given means a new queue."""

    def offer(self, address: str, question: Form, offers: Sequence[Offer]) -> dict[str, str]:
        """Append whichever offers are not there yet, in order. Gives each key's task id."""

    def withdraw(self, address: str, tasks: Collection[str]) -> None:
        """Stop serving these tasks. An answer to one that is open on a screen still arrives."""

    def peek(self, address: str, tasks: Collection[str]) -> Sequence[Task]:
        """Just these, as they now stand."""

    def collect(self, address: str, cursor: str | None, waiting: Collection[str]) -> Collected:
        """The tasks changed since `cursor`, and all of `waiting` that still exist."""
