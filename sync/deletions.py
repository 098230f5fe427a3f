"""What comes of deletions in Label Studio, where any member can empty a project in two clicks.

A few answers are retractions. Many go on counting, until the admin says otherwise.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import distinct, func, select, update
from sqlalchemy.orm import Session, contains_eager

from campaign import facts
from campaign.activity import Topic, note
from campaign.schema import Answer, Assignment, Deletion, Queue
from campaign.states import Fate, Outcome
from sync.loop import SYNC_LOCK, Loop
from sync.revisions import add_revision

MOST_AT_ONCE = 3
MOST_LATELY, LATELY = 10, timedelta(minutes=10)  # Against a script that deletes one at a time.
PROJECT = "the project"
NAME = "deletion"


def judge(
    session: Session, now: datetime, where: str, queue: Queue | None = None
) -> list[tuple[Assignment, str]]:
    """Decide on what a pull of a queue, or of a project, has noticed.

    Gives the assignment and task of each answer that is retracted.
    """
    there = select(Deletion).join(Answer).join(Assignment)
    there = there.where(Assignment.queue_id == queue.id) if queue else there
    new = there.where(Deletion.fate == Fate.NOTICED).options(contains_eager(Deletion.answer))
    if not (noticed := session.scalars(new).all()):
        return []
    at_once = len({deletion.answer.submission for deletion in noticed})
    earlier = there.where(Deletion.fate.in_(set(Fate) - {Fate.NOTICED}), Deletion.at > now - LATELY)
    lately = session.scalar(earlier.with_only_columns(func.count(distinct(Answer.submission)))) or 0
    is_many = at_once > MOST_AT_ONCE or at_once + lately > MOST_LATELY
    for deletion in noticed:
        deletion.at, deletion.fate = now, Fate.HELD
    if is_many:
        _tell(session, f"Answers were deleted from {where}, {at_once + lately} of them lately.")
        return []
    note(session, Topic.ACTION, NAME, f"Answers retracted in {where}: {at_once}.")
    return _retract(session, noticed, now)


def of_tasks(session: Session, where: str, count: int) -> None:
    if count > MOST_AT_ONCE:
        _tell(
            session, f"At least {count} tasks were deleted from {where}. Answers to them are kept."
        )


def of_queue(session: Session, where: str) -> None:
    _tell(session, f"Label Studio lost {where}. It has been made again, and its answers are kept.")


def settle(loop: Loop, *, retract: bool) -> int:
    """The admin's word on the answers that are held. Gives how many they were."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        count, is_held = _held(session), Deletion.fate == Fate.HELD
        if retract:
            _retract(
                session, session.scalars(select(Deletion).where(is_held)).all(), datetime.now(UTC)
            )
        else:
            session.execute(update(Deletion).where(is_held).values(fate=Fate.KEPT))
        facts.problem(NAME).set(session, None)
    return count


def _retract(
    session: Session, deletions: Sequence[Deletion], now: datetime
) -> list[tuple[Assignment, str]]:
    for deletion in deletions:
        deletion.fate, gone = Fate.RETRACTED, deletion.answer
        revision = Answer(
            annotator_id=gone.annotator_id,
            submission=gone.submission,
            revision=gone.revision + 1,
            outcome=Outcome.DELETED,
            submitted_at=now,
        )
        add_revision(session, gone.assignment, gone.task, revision)
    return [(deletion.answer.assignment, deletion.answer.task) for deletion in deletions]


def _held(session: Session) -> int:
    submissions = select(func.count(distinct(Answer.submission))).select_from(Deletion).join(Answer)
    return session.scalar(submissions.where(Deletion.fate == Fate.HELD)) or 0


def _tell(session: Session, what: str) -> None:
    note(session, Topic.FAILURE, NAME, what)
    remedy = "`terraloop deletions keep` dismisses this."
    if held := _held(session):
        remedy = (
            f"Deleted answers that still count: {held}. Run `terraloop deletions keep` or, if they "
            "were meant to go, `terraloop deletions retract`."
        )
    facts.problem(NAME).set(session, f"{what} {remedy}")
