"""The guarantees, as checks on a campaign. Each gives what breaks its own, or nothing."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
from sqlalchemy import insert, select
from sqlalchemy.orm import joinedload, undefer

from campaign.schema import Annotator, Answer, Assignment, Label, Queue
from campaign.states import Delivery, Outcome
from sync.aggregate import aggregate
from sync.channels.protocol import Submission, Task
from sync.refit import refit
from sync.revisions import record
from sync.score import score


def histories(loop):
    """The revisions of each submission."""
    found = defaultdict(list)
    with loop.campaign.session() as session:
        loaded = undefer(Answer.result), joinedload(Answer.annotator), joinedload(Answer.assignment)
        for answer in session.scalars(select(Answer).options(*loaded).order_by(Answer.id)):
            found[int(answer.submission)].append(answer)
    return found


def lost(loop, sent):
    """Submissions that are not stored as their authors last sent them."""
    last = {
        number: (a.annotator.email, a.assignment.key, a.result, a.outcome == Outcome.SKIPPED)
        for number, (*_, a) in histories(loop).items()
    }
    return [
        number
        for number, each in sent.items()
        if last.get(number) != (each.author, each.task["data"]["key"], each.result, each.skipped)
    ]


def stored_twice(loop):
    """Submissions with a revision that nobody made, and those that do not count exactly once."""
    found, votes = histories(loop), defaultdict(list)
    for answer in (answer for history in found.values() for answer in history):
        votes[answer.entry_id, answer.annotator_id].append(answer)
    return [
        *(
            number
            for number, history in found.items()
            if [answer.revision for answer in history] != list(range(1, len(history) + 1))
            or any(one.result == following.result for one, following in pairwise(history))
        ),
        *(int(own[0].submission) for own in votes.values() if sum(a.counts for a in own) != 1),
    ]


def doubled(loop, tasks, unawaited):
    """Keys of assignments that were given twice. `tasks` are all of Label Studio's.

    An import that lands after its sender has left makes a twin, which must have been parked.
    """
    with loop.campaign.session() as session:
        taken_back = Delivery.RECALLED, Delivery.WITHDRAWN
        live = session.scalars(
            select(Assignment).where(Assignment.delivery.not_in(taken_back))
        ).all()
    times = Counter((each.queue_id, each.entry_id) for each in live)
    copies = Counter(task["data"]["key"] for task in tasks)
    served = Counter(
        task["data"]["key"] for task in tasks if not (task["is_labeled"] or task["annotations"])
    )
    waiting = {each.key for each in live if each.delivery != Delivery.ANSWERED}
    return [
        *(each.key for each in live if times[each.queue_id, each.entry_id] > 1),
        *(key for key, count in served.items() if count > (key in waiting)),
        *(
            key
            for key, count in copies.items()
            if count > 1 and count > 1 + sum(key.encode() in body for body in unawaited)
        ),
    ]


def labels_after_refit(loop):
    """By entry. Scores come first, since whom they pause is left out of the fit."""
    for step in (lambda: None, lambda: refit(loop, force=True)):
        step()
        with loop.campaign.session() as session:
            aggregate(loop, session, backlog=None)
            score(loop, session)
            aggregate(loop, session, backlog=None)
    with loop.campaign.session() as session:
        return dict(session.execute(select(Label.entry_id, Label.value)).all())


def rebuild(loop, blank):
    """Give `blank`, a copy from before anyone joined, the assignments and the last raw results."""
    now = datetime.now(UTC)
    with loop.campaign.session() as old, blank.campaign.session() as new:
        for person in old.scalars(select(Annotator)):
            known = {"id": person.id, "email": person.email, "enrolled": person.enrolled}
            new.add(Annotator(**known, last_active=now))
        new.flush()
        for table in (Queue.__table__, Assignment.__table__):
            new.execute(insert(table), [dict(row) for row in old.execute(select(table)).mappings()])
        tasks = defaultdict(list)
        for number, (*_, a) in sorted(histories(loop).items()):
            sent = a.result, a.outcome == Outcome.SKIPPED, a.seconds, a.submitted_at
            tasks[a.assignment_id, a.task].append(Submission(str(number), a.annotator.email, *sent))
        for (assignment, task), submissions in tasks.items():
            given = new.get(Assignment, assignment)
            record(blank, new, given, Task(task, given.key, False, submissions), now)


def unlike(labels, others):
    return [
        entry
        for entry in labels.keys() | others.keys()
        if not np.array_equal(labels.get(entry), others.get(entry))
    ]
