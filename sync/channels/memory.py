"""A channel with no server and a clock that can be set, for the loop's own decisions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any

from label_configs.question import Form
from sync.channels.protocol import Collected, Offer, QueueSpec, Submission, Task


@dataclass
class MemoryTask:
    offer: Offer
    submissions: dict[str, Submission] = field(default_factory=dict)
    withdrawn: bool = False
    changed: int = 0

    @property
    def is_served(self) -> bool:
        return not (self.withdrawn or self.submissions)


class MemoryChannel:
    """Beside the protocol, it has what a person does: `waiting_for`, `submit` and `delete`."""

    name = "memory"

    def __init__(self) -> None:
        self.clock = datetime(2030, 1, 1, tzinfo=UTC)
        self.people = ["owner@example.com"]
        self.specs: dict[str, QueueSpec] = {}
        self.queues: dict[str, dict[str, MemoryTask]] = {}
        self._ticks = count(1)

    def now(self) -> datetime:
        return self.clock

    def members(self) -> list[str]:
        return list(self.people)

    def open(self, queue: QueueSpec, address: str | None) -> str:
        if address is None or address not in self.queues:
            address = str(next(self._ticks))
            self.queues[address] = {}
        self.specs[address] = queue
        return address

    def offer(self, address: str, question: Form, offers: Sequence[Offer]) -> dict[str, str]:
        for offer in offers:
            self.queues[address].setdefault(offer.key, MemoryTask(offer))
        return {offer.key: offer.key for offer in offers}

    def withdraw(self, address: str, tasks: Collection[str]) -> None:
        for task in self.queues[address].keys() & tasks:
            self.queues[address][task].withdrawn = True

    def peek(self, address: str, tasks: Collection[str]) -> Sequence[Task]:
        return [task for task in self.collect(address, None, tasks).tasks if task.id in tasks]

    def collect(self, address: str, cursor: str | None, waiting: Collection[str]) -> Collected:
        tasks = [
            Task(key, key, task.is_served, list(task.submissions.values()))
            for key, task in self.queues[address].items()
            if task.changed > int(cursor or 0) or key in waiting
        ]
        return Collected(tasks, str(next(self._ticks)))

    def waiting_for(self, person: str, question: str | None = None) -> list[MemoryTask]:
        """A person's open tasks, of one question or of all, in the order that they are served."""
        tasks = [
            task
            for address, tasks in self.queues.items()
            if self.specs[address].owner == person
            and question in (None, self.specs[address].question.name)
            for task in tasks.values()
            if task.is_served
        ]
        return sorted(tasks, key=lambda task: not task.offer.goes_first)

    def submit(
        self,
        task: MemoryTask,
        author: str,
        result: Any,
        *,
        skipped: bool = False,
        seconds: float = 30,
        editing: str | None = None,
    ) -> str:
        task.changed = next(self._ticks)
        name = editing or str(task.changed)
        task.submissions[name] = Submission(name, author, result, skipped, seconds, self.clock)
        return name

    def delete(self, task: MemoryTask, submission: str) -> None:
        del task.submissions[submission]
        task.changed, task.withdrawn = next(self._ticks), False
