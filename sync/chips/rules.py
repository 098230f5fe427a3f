"""Where chips take part in the loop."""

from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from campaign.schema import Assignment, Entry, Queue
from sync.chips.proposals import propose_by
from sync.chips.showing import captions, list_piles
from sync.chips.teaching import examples, feedback
from sync.kinds.rules import Rules
from sync.loop import Loop


class ChipRules(Rules):
    def captions(
        self, loop: Loop, session: Session, planned: Sequence[Assignment]
    ) -> list[dict[str, object]]:
        return captions(loop, session, planned)


class CrowdRules(ChipRules):
    def tidy(self, loop: Loop, session: Session) -> None:
        list_piles(session)

    def learned(self, loop: Loop, session: Session, version: int, ranking: int) -> None:
        propose_by(loop, session, loop.model(version), ranking)

    def cards(self, loop: Loop, session: Session, queue: Queue) -> Iterable[tuple[Entry, str]]:
        if queue.annotator.expert:
            return ()
        return [*examples(loop, session, queue), *feedback(loop, session, queue)]
