"""Answers from the channel into the database, as revisions."""

import logging
from dataclasses import asdict

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from campaign.queries import OUTSTANDING
from campaign.schema import Answer, Assignment, Queue
from campaign.states import Delivery, Outcome, Purpose, Staleness
from label_configs.errors import ResultError
from label_configs.results import Mask
from quality_plugins.warning_signs import Habit
from sync.channels.protocol import Channel, Submission, Task
from sync.loop import Loop
from sync.team import annotator_named, open_queue

log = logging.getLogger(__name__)


def pull(loop: Loop, channel: Channel, session: Session, queue: Queue) -> int:
    """Gives the number of revisions stored. They are committed together with the cursor."""
    address = open_queue(loop, channel, session, queue)
    ours = select(Assignment).where(Assignment.queue_id == queue.id)
    waiting = {
        a.task: a for a in session.scalars(ours.where(Assignment.delivery == Delivery.WAITING))
    }
    collected = channel.collect(address, queue.cursor, [task for task in waiting if task])

    revisions, strays = 0, []
    for task in collected.tasks:
        is_alive = task.is_served or bool(task.submissions)
        was_waiting = waiting.pop(task.id, None) if is_alive else None
        if was_waiting and not task.submissions:
            continue
        if assignment := session.scalar(select(Assignment).where(Assignment.key == task.key)):
            revisions += _record(loop, channel, session, assignment, task)
            # Such as the twin from an import that timed out, was repeated, and then landed.
            is_expected = assignment.delivery in OUTSTANDING and assignment.task in (None, task.id)
            if task.is_served and not (is_expected or task.submissions):
                strays.append(task.id)
    # Someone deleted or closed these tasks. Their tiles go back to the pool.
    for assignment in waiting.values():
        assignment.delivery = Delivery.WITHDRAWN
    queue.cursor = collected.cursor
    session.commit()
    channel.withdraw(address, strays)
    return revisions


def _record(
    loop: Loop, channel: Channel, session: Session, assignment: Assignment, task: Task
) -> int:
    history = session.scalars(
        select(Answer)
        .where(Answer.assignment_id == assignment.id, Answer.task == task.id)
        .options(undefer(Answer.result))
        .order_by(Answer.revision)
    )
    latest = {answer.submission: answer for answer in history}

    revisions = []
    for submission in task.submissions:
        last = latest.pop(submission.id, None)
        if last is None or _differs(last, submission):
            # An edit stays its first author's answer, whoever made it.
            author = (
                last.annotator
                if last
                else annotator_named(session, submission.author, channel.now())
            )
            author.last_active = channel.now()
            answer = _read(loop, assignment, submission, author.id)
            # Gold left in a new expert's queue is still a test, and must not replace its truth.
            answer.by_expert = author.expert and assignment.purpose != Purpose.GOLD
            answer.submission, answer.revision = submission.id, last.revision + 1 if last else 1
            revisions.append(answer)
    revisions += [
        Answer(
            annotator_id=gone.annotator_id,
            submission=gone.submission,
            revision=gone.revision + 1,
            outcome=Outcome.DELETED,
            submitted_at=channel.now(),
        )
        for gone in latest.values()
        if gone.outcome != Outcome.DELETED
    ]

    for answer in revisions:
        answer.entry_id, answer.assignment_id = assignment.entry_id, assignment.id
        answer.task = task.id
        session.add(answer)
        _count_one(session, answer)
    if revisions:
        assignment.entry.staleness = Staleness.URGENT
        # A task whose answers are all deleted is served again.
        assignment.delivery = Delivery.ANSWERED if task.submissions else Delivery.WAITING
        assignment.task = task.id
    return len(revisions)


def _differs(last: Answer, submission: Submission) -> bool:
    was_skipped = last.outcome == Outcome.SKIPPED
    return last.outcome == Outcome.DELETED or (
        (last.result, was_skipped) != (submission.result, submission.skipped)
    )


def _read(loop: Loop, assignment: Assignment, submission: Submission, author: int) -> Answer:
    entry = assignment.entry
    value: Mask | None = None
    if submission.skipped:  # Its result may hold the pre-label, which nobody vouched for.
        outcome = Outcome.SKIPPED
    else:
        try:
            shape = entry.tile.height, entry.tile.width
            value = loop.kind.question(entry.question).from_result(submission.result, shape)
            outcome = Outcome.CANNOT_TELL if value is None else Outcome.ANSWERED
        except ResultError as error:
            log.warning("An answer of %s is kept but not counted: %s", submission.author, error)
            outcome = Outcome.UNREADABLE

    who = str(entry.id), submission.author
    # Gold is never ranked, and the first ranking is on another scale.
    difficulty = entry.priority if entry.ranking and assignment.purpose == Purpose.WORK else None
    if value is None:
        habit = Habit(*who, skipped=True, difficulty=difficulty)
    else:
        habit = Habit.of_mask(
            *who, value, assignment.prelabel, seconds=submission.seconds, difficulty=difficulty
        )
    return Answer(
        annotator_id=author,
        outcome=outcome,
        result=submission.result,
        value=value,
        seconds=submission.seconds,
        submitted_at=submission.at,
        habit=asdict(habit),
    )


def _count_one(session: Session, changed: Answer) -> None:
    """Of all that a person has submitted for an entry, their last real answer counts."""
    everything = session.scalars(
        select(Answer)
        .where(Answer.entry_id == changed.entry_id, Answer.annotator_id == changed.annotator_id)
        .order_by(Answer.id)
    ).all()
    latest = {(answer.assignment_id, answer.submission): answer for answer in everything}
    counted = max(
        (answer for answer in latest.values() if answer.outcome != Outcome.DELETED),
        key=lambda a: (a.outcome in (Outcome.ANSWERED, Outcome.CANNOT_TELL), a.submitted_at, a.id),
        default=None,
    )
    for answer in everything:
        answer.counts = answer is counted
        if answer.checked_on and not answer.counts:
            answer.checked_on, answer.annotator.needs_scoring = None, True
