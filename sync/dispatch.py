"""Keeping queues full of the right tasks: decide in the database, then tell the channel."""

import secrets
from collections import Counter
from datetime import datetime
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from campaign import facts, queries
from campaign.schema import Answer, Assignment, Queue
from campaign.states import Delivery, Purpose, Role, Stage
from imagery.errors import ImageryError
from sync.channels.protocol import Channel, Offer
from sync.loop import Loop
from sync.prelabels import prelabel, propose
from sync.routing import Router
from sync.team import open_queue

# A new model replaces a queue's tasks but for these first ones, which may be on the screen.
IN_HAND = 2
# A refill costs Label Studio the same for one task as for several.
REFILL_AT = 0.7


def recall(session: Session, queues: dict[int, Queue], pulled: set[int]) -> None:
    """Take back tasks that are no longer wanted, and those that a newer model would not pick.

    The second is done only to queues that were just `pulled` and whose owners are at work, which
    is when we know what is on their screens.
    """
    waiting = queries.outstanding(session)
    entries = {assignment.entry_id for assignment in waiting}
    answered = set(
        session.execute(
            select(Answer.entry_id, Answer.annotator_id).where(
                Answer.entry_id.in_(entries), Answer.counts
            )
        ).all()
    )
    ranking = facts.SERVED_RANKING.get(session)
    ahead: Counter[int] = Counter()
    for assignment in waiting:
        queue = queues[assignment.queue_id]
        is_outdated = (
            queue.id in pulled and assignment.ranking < ranking and ahead[queue.id] >= IN_HAND
        )
        is_repeat = (assignment.entry_id, queue.annotator_id) in answered
        if is_outdated or is_repeat or not _is_wanted(assignment, queue):
            withdraw_later(assignment)
        else:
            ahead[queue.id] += 1
    session.commit()


def withdraw_later(assignment: Assignment) -> None:
    # One that is only planned may have reached the channel; it is recalled once its task is known.
    if assignment.delivery == Delivery.WAITING:
        assignment.delivery = Delivery.RECALLED


def plan(loop: Loop, session: Session, queue: Queue, now: datetime) -> list[ImageryError]:
    """Top a queue up with planned assignments. Gives the errors of unreadable scenes."""
    depth = loop.settings.queues.depth
    held = queries.outstanding(session)
    waiting = sum(assignment.queue_id == queue.id for assignment in held)
    if not queue.annotator.working or waiting > depth * REFILL_AT:
        return []
    picks = list(islice(Router(loop, session, queue, held, now).picks(), depth - waiting))

    version = facts.LIVE_VERSION.get(session) if queue.question == loop.kind.learned.name else 0
    ranking = facts.SERVED_RANKING.get(session)
    failures: list[ImageryError] = []
    predicted = propose(loop, version, [entry for entry, _ in picks], failures)
    for entry, purpose in picks:
        if entry.id not in predicted:
            entry.stage = Stage.STALLED
            continue
        proposal, shown = prelabel(loop, entry, purpose, predicted[entry.id])
        session.add(
            Assignment(
                key=secrets.token_hex(16),
                entry=entry,
                queue_id=queue.id,
                purpose=purpose,
                version=version,
                ranking=ranking,
                proposal=proposal,
                shown=shown,
            )
        )
    session.commit()
    return failures


def deliver(loop: Loop, channel: Channel, session: Session, queue: Queue) -> None:
    """Offers come before withdrawals, so that the queue is never empty in between."""
    address = open_queue(loop, channel, session, queue)
    question = loop.kind.question(queue.question)

    def pending(delivery: Delivery) -> list[Assignment]:
        return list(
            session.scalars(
                select(Assignment)
                .where(Assignment.queue_id == queue.id, Assignment.delivery == delivery)
                .options(undefer(Assignment.proposal))
                .order_by(Assignment.id)
            )
        )

    if planned := pending(Delivery.PLANNED):
        offers = [
            Offer(a.key, [] if a.prelabel is None else question.to_result(a.prelabel))
            for a in planned
        ]
        tasks = channel.offer(address, question, offers)
        for assignment in planned:
            assignment.task, assignment.delivery = tasks[assignment.key], Delivery.WAITING
        session.commit()
    if recalled := pending(Delivery.RECALLED):
        channel.withdraw(address, [assignment.task for assignment in recalled if assignment.task])
        for assignment in recalled:
            assignment.delivery = Delivery.WITHDRAWN
        session.commit()


def _is_wanted(assignment: Assignment, queue: Queue) -> bool:
    entry, person = assignment.entry, queue.annotator
    if not person.working:
        return False
    if assignment.purpose == Purpose.REVIEW:
        return person.expert and entry.stage == Stage.REVIEW
    if assignment.purpose == Purpose.GOLD:
        return not person.expert and entry.role == Role.GOLD
    return entry.stage in (Stage.FRESH, Stage.DOUBTFUL)
