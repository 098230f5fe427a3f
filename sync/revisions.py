"""Submissions into the database, as revisions of answers."""

import logging
from collections import Counter
from dataclasses import asdict, replace
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from campaign.queries import choice_of
from campaign.schema import Answer, Assignment, Deletion
from campaign.states import Delivery, Outcome, Purpose, Staleness
from label_configs.errors import ResultError
from label_configs.results import Mask
from quality_plugins.warning_signs import Habit
from sync.channels.protocol import Submission, Task
from sync.loop import Loop
from sync.team import annotator_named

GIVEN = Outcome.ANSWERED, Outcome.CANNOT_TELL

log = logging.getLogger(__name__)


def record(loop: Loop, session: Session, assignment: Assignment, task: Task, now: datetime) -> int:
    """Store what is new or edited among a task's submissions, and give how many.

    What is deleted is left for `sync.deletions` to judge.
    """
    if assignment.purpose == Purpose.CARD:
        if task.submissions:
            assignment.delivery = Delivery.ANSWERED
        return 0
    history = session.scalars(
        select(Answer)
        .where(Answer.assignment_id == assignment.id, Answer.task == task.id)
        .options(undefer(Answer.result))
        .order_by(Answer.revision)
    )
    latest = {answer.submission: answer for answer in history}
    noticed = select(Deletion).where(Deletion.answer_id.in_([a.id for a in latest.values()]))
    deletions = {each.answer_id: each for each in session.scalars(noticed)} if latest else {}

    revisions = []
    for submission in task.submissions:
        last = latest.pop(submission.id, None)
        if last and last.id in deletions:  # Label Studio has been restored from a backup.
            session.delete(deletions[last.id])
        if last is None or _differs(last, submission) or last.outcome == Outcome.UNREADABLE:
            # An edit stays its first author's answer, whoever made it.
            author = last.annotator if last else annotator_named(session, submission.author, now)
            answer = _read(loop, assignment, submission, author.id)
            # One that could not be read may have a label that the config has gained since.
            if last and answer.outcome == last.outcome and not _differs(last, submission):
                continue
            author.last_active, answer.starred = now, submission.starred
            # Gold left in a new expert's queue is still a test, and must not replace its truth.
            is_experts = author.expert and assignment.purpose != Purpose.GOLD
            answer.by_expert = is_experts or submission.starred
            answer.submission, answer.revision = submission.id, last.revision + 1 if last else 1
            revisions.append(answer)
    for answer in revisions:
        add_revision(session, assignment, task.id, answer)
    if revisions:
        assignment.delivery, assignment.task = Delivery.ANSWERED, task.id
    # What comes of these depends on how many others went with them.
    for gone in latest.values():
        if gone.outcome != Outcome.DELETED and gone.id not in deletions:
            session.add(Deletion(answer=gone, at=now))
    return len(revisions)


def add_revision(session: Session, assignment: Assignment, task: str, answer: Answer) -> None:
    answer.entry_id, answer.assignment_id, answer.task = assignment.entry_id, assignment.id, task
    session.add(answer)
    _count_one(session, answer)
    assignment.entry.staleness = Staleness.URGENT


def _differs(last: Answer, submission: Submission) -> bool:
    was_skipped = last.outcome == Outcome.SKIPPED
    return last.outcome == Outcome.DELETED or (
        (last.result, was_skipped, last.starred)
        != (submission.result, submission.skipped, submission.starred)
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

    # Gold is never ranked, and the first ranking is on another scale.
    difficulty = entry.priority if entry.ranking and assignment.purpose == Purpose.WORK else None
    habit = Habit(str(entry.id), submission.author, submission.seconds, difficulty=difficulty)
    if value is None:
        habit = replace(habit, seconds=None, skipped=True)
    else:
        habit = loop.shapes[entry.question].habit(habit, value, assignment.prelabel)
    return Answer(
        annotator_id=author,
        outcome=outcome,
        result=submission.result,
        value=value,
        choice=choice_of(value),
        seconds=submission.seconds,
        submitted_at=submission.at,
        habit=asdict(habit) if entry.question == loop.kind.learned.name else None,
    )


def _count_one(session: Session, changed: Answer) -> None:
    """Of all that a person has submitted for an entry, their last real answer counts.

    But among choices their commonest does, and after feedback the one that it was about.
    """
    everything = session.scalars(
        select(Answer)
        .where(Answer.entry_id == changed.entry_id, Answer.annotator_id == changed.annotator_id)
        .order_by(Answer.id)
    ).all()
    latest = {(answer.assignment_id, answer.submission): answer for answer in everything}
    times = Counter(a.choice for a in latest.values() if a.choice is not None)
    counted = next((answer for answer in everything if answer.points), None) or max(
        (answer for answer in latest.values() if answer.outcome != Outcome.DELETED),
        key=lambda a: (
            a.outcome in GIVEN,
            a.starred,
            times[a.choice or 0] * (a.choice is not None),
            a.submitted_at,
            a.id,
        ),
        default=None,
    )
    for answer in everything:
        answer.counts = answer is counted
        if answer.checked_on and not answer.counts:
            answer.checked_on, answer.annotator.needs_scoring = None, True
