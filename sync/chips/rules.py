"""Where chips take part in the loop."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign.schema import Assignment, Entry, Queue
from campaign.states import Delivery, Purpose
from label_configs.verify import ANY_PILE, chosen_pile
from sync.chips.proposals import propose_by
from sync.chips.showing import captions, list_piles
from sync.chips.teaching import examples, feedback
from sync.dispatch import IN_HAND, withdraw_later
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

    def answered(self, session: Session, queue: Queue, result: object) -> None:
        """If they have chosen another pile, the tasks from the last one are taken back."""
        chosen = chosen_pile(result)
        if not chosen or (pile := None if chosen == ANY_PILE else chosen[:255]) == queue.pile:
            return
        queue.pile = pile
        waiting = select(Assignment).filter_by(queue_id=queue.id, delivery=Delivery.WAITING)
        for assignment in session.scalars(waiting.order_by(Assignment.id).offset(IN_HAND)).all():
            if assignment.purpose != Purpose.CARD:
                withdraw_later(assignment)

    def learned(self, loop: Loop, session: Session, version: int, ranking: int) -> None:
        propose_by(loop, session, loop.model(version), ranking)

    def cards(self, loop: Loop, session: Session, queue: Queue) -> Iterable[tuple[Entry, str]]:
        if queue.annotator.expert:
            return ()
        return [*examples(loop, session, queue), *feedback(loop, session, queue)]
