"""One turn of the loop for a project. It can be killed and run again at any point."""

from dataclasses import dataclass
from time import monotonic

from campaign import facts, queries
from campaign.project import Tie, Training
from sync import stopping
from sync.aggregate import BATCH, aggregate
from sync.attached.admit import admit, history_waits
from sync.attached.answers import record_answers
from sync.attached.gold import take_starred
from sync.attached.mirror import mirror
from sync.attached.overlap import set_overlaps
from sync.attached.projects import Projects
from sync.attached.publish import note_requests, publish
from sync.loop import SYNC_LOCK
from sync.score import score

SECONDS = 4  # For each slow step, so that one large project does not hold up the others.


@dataclass(frozen=True)
class Turn:
    revisions: int = 0
    has_more: bool = False  # Another turn would find work at once.
    has_history: bool = True  # Every answer that can be read is in.


def sync(projects: Projects, number: int, backlog: int | None = BATCH) -> Turn:
    with projects.require(number).loop.campaign.lock(SYNC_LOCK):
        served = projects.require(number)
        if not served.is_active:
            return Turn(has_history=False)
        described = served.remote.describe()
        served = projects.refresh(served, described)
        loop = served.loop
        with loop.campaign.session() as session:
            is_asked = facts.TRAINING.get(session) == Training.ASKED
            mirror(served, session)
            if queries.count_tasks(session) != described.task_number:
                mirror(served, session, whole=True)
            note_requests(session)
            has_more = admit(served, session, SECONDS)
            revisions = record_answers(served, session)
            aggregate(loop, session, backlog=0)
            take_starred(served, session)
            aggregate(loop, session, backlog=0)
            score(loop, session)
            aggregate(loop, session, backlog=backlog)
            stopping.review(loop, session)

            has_history = not history_waits(session)
            if is_asked and has_history:
                facts.TRAINING.set(session, Training.DUE)
                session.commit()

            in_use = described.setting("model_version")
            has_more |= publish(served, session, in_use, monotonic() + SECONDS)
            if served.project.tie == Tie.ATTACHED:
                has_more |= set_overlaps(served, session, monotonic() + SECONDS)
            return Turn(revisions, has_more, has_history)
