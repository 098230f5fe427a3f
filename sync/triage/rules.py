"""Where triage takes part in the loop."""

from sqlalchemy.orm import Session

from campaign.schema import Entry
from sync.kinds.rules import Rules
from sync.loop import Loop
from sync.triage.gate import enrol, pass_on
from sync.triage.order import reorder


class TriageRules(Rules):
    def prepare(self, loop: Loop, session: Session) -> None:
        enrol(loop, session)

    def merged(self, loop: Loop, session: Session, entry: Entry) -> None:
        pass_on(loop, session, entry)

    def rank(self, loop: Loop, session: Session) -> None:
        reorder(loop, session)
