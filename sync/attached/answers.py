"""A project's submissions into answers. Each gets its assignment as it arrives."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from campaign import facts, queries
from campaign.schema import Annotator, Assignment, Entry, ProjectTask, Queue
from campaign.states import Delivery, Purpose, Stage, Staleness
from label_configs.errors import ResultError
from label_configs.project_config import DRAWING, PRELABEL_ID
from label_configs.results import Mask, parse
from sync import deletions
from sync.attached.prelabels import Prelabels
from sync.attached.projects import Served
from sync.channels.protocol import Submission, Task
from sync.revisions import record
from sync.team import annotator_named

BATCH = 100
SUBMISSIONS = TypeAdapter(list[Submission])
OUR_REGION = re.compile(rf"{PRELABEL_ID}\d+of(\d+)")


def record_answers(served: Served, session: Session) -> int:
    """Of the tasks that have become tiles. Gives the number of revisions stored."""
    ready = select(ProjectTask).where(
        ProjectTask.pulled.is_not(None), ProjectTask.tile_id.is_not(None)
    )
    people, revisions = len(queries.annotators(session)), 0
    while tasks := session.scalars(ready.options(undefer(ProjectTask.pulled)).limit(BATCH)).all():
        for task in tasks:
            submissions = _with_one_truth(SUBMISSIONS.validate_python(task.pulled))
            questions = Entry.question.in_([question.name for question in served.config.questions])
            for entry in session.scalars(
                select(Entry).filter_by(tile_id=task.tile_id).where(questions)
            ).all():
                revisions += _record(served, session, task, entry, submissions)
            task.pulled = None
        session.commit()
    revisions += len(deletions.judge(session, datetime.now(UTC), deletions.PROJECT))
    session.commit()
    if len(queries.annotators(session)) > people:
        queries.mark_stale(session, Staleness.BACKLOG, Entry.stage == Stage.STALLED)
    return revisions


def _with_one_truth(submissions: Sequence[Submission]) -> list[Submission]:
    """An import stars every annotation unless told otherwise. Several people's are only votes."""
    starred = {each.author for each in submissions if each.starred and not each.skipped}
    return [
        replace(s, starred=s.starred and not s.skipped and len(starred) == 1) for s in submissions
    ]


def _record(
    served: Served,
    session: Session,
    task: ProjectTask,
    entry: Entry,
    submissions: Sequence[Submission],
) -> int:
    known = select(Annotator.email, Assignment).join(Queue, Queue.annotator_id == Annotator.id)
    assignments = dict(
        session.execute(known.join(Assignment).where(Assignment.entry == entry)).all()
    )
    by_author = defaultdict(list)
    for submission in submissions:
        by_author[submission.author].append(submission)
    revisions = 0
    for author in sorted({*assignments, *by_author}):
        theirs = by_author[author]
        assignment = assignments.get(author) or _assign(served, session, task, entry, theirs[0])
        now = max((submission.at for submission in theirs), default=datetime.now(UTC))
        revisions += record(
            served.loop, session, assignment, Task(str(task.id), "", False, theirs), now
        )
        assignment.delivery = Delivery.ANSWERED if theirs else Delivery.WITHDRAWN
    return revisions


def _assign(
    served: Served, session: Session, task: ProjectTask, entry: Entry, first: Submission
) -> Assignment:
    person = annotator_named(session, first.author, first.at)
    theirs = select(Queue).filter_by(annotator_id=person.id, question=entry.question)
    if (queue := session.scalar(theirs)) is None:
        queue = Queue(annotator_id=person.id, question=entry.question, last_active=first.at)
        session.add(queue)
        session.flush()
    edition = facts.EDITION.get(session)
    proposal, shown = None, False
    if entry.question == DRAWING:
        with suppress(ResultError):
            proposal, shown = _starting_point(served, task, entry, first, edition.ranking)
    assignment = Assignment(
        key=f"{entry.id}/{person.id}",
        entry=entry,
        queue_id=queue.id,
        purpose=Purpose(entry.role),
        version=edition.version,
        ranking=max(edition.ranking, 0),
        proposal=proposal,
        shown=shown,
    )
    session.add(assignment)
    session.flush()
    return assignment


def _starting_point(
    served: Served, task: ProjectTask, entry: Entry, submission: Submission, ranking: int
) -> tuple[Mask | None, bool]:
    """The model's mask, and whether the person began with it, as the answer's regions tell.

    The prediction itself cannot tell: it may have been rewritten since they opened the task.
    """
    question, shape = served.loop.kind.learned, (entry.tile.height, entry.tile.width)
    drawn = [region for region in parse(submission.result) if region.tool]
    counts = [int(found[1]) for r in drawn if (found := OUR_REGION.fullmatch(str(r.id)))]
    is_whole = bool(drawn) and counts == [len(drawn)] * len(drawn)
    if is_whole and all(region.origin == "prediction" for region in drawn):
        return question.from_result(submission.result, shape), True
    result = Prelabels(served, ranking).stored(task.links)
    return (None, False) if result is None else (question.from_result(result, shape), bool(counts))
