"""How the loop treats one question. The defaults are those of an ordinary one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from campaign.schema import Annotator, Assignment, Entry, Queue

if TYPE_CHECKING:
    from sync.loop import Loop


@dataclass(frozen=True)
class Rules:
    """The methods are called under the sync lock, in this order."""

    overlap: int | None = None
    """A set number of answers, whatever quality.overlap is."""
    is_panel: bool = False
    """Only experts are asked, and a label needs more than half of them."""
    is_sample: bool = False
    """It measures the map. So it goes on after the campaign has ended, until it is replaced."""
    tells_verdicts: bool = False
    """People learn how they did on each gold tile, and win their points by that."""

    def admits(self, person: Annotator) -> bool:
        return person.expert or not self.is_panel

    def prepare(self, loop: "Loop", session: Session) -> None:
        """At the start of every turn."""

    def tidy(self, loop: "Loop", session: Session) -> None:
        """Once in each sweep, so it may read the whole pool."""

    def answered(self, session: Session, queue: Queue, result: object) -> None:
        """After a new answer is pulled."""

    def merged(self, loop: "Loop", session: Session, entry: Entry) -> None:
        """After one of its entries is merged."""

    def rank(self, loop: "Loop", session: Session) -> None:
        """After every answer, and before queues are filled."""

    def cards(self, loop: "Loop", session: Session, queue: Queue) -> Iterable[tuple[Entry, str]]:
        """What a queue's owner is now to be told, each beside an entry's picture."""
        return ()

    def captions(
        self, loop: "Loop", session: Session, planned: Sequence[Assignment]
    ) -> list[dict[str, object]]:
        """The fields that its config shows, for the assignments of one queue."""
        return [{} for _ in planned]

    def learned(self, loop: "Loop", session: Session, version: int, ranking: int) -> None:
        """Apart from the rest, in the training worker, once a version has ranked the pool."""


ORDINARY, SAMPLE = Rules(), Rules(is_sample=True)
