"""Keeping queues full of the right tasks: decide in the database, then tell the channel."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping

from sqlalchemy import case, select
from sqlalchemy.orm import Session, undefer

from campaign import facts, queries
from campaign.schema import Assignment, Queue, Version
from campaign.states import Delivery, Purpose, Role, Stage
from sync.channels.protocol import Channel, Offer
from sync.loop import Loop
from sync.prelabels import is_withheld, prelabel, propose
from sync.routing import deal
from sync.stopping import ends
from sync.team import open_queue

# A new model replaces a queue's tasks but for these first ones, which may be on the screen.
IN_HAND = 2
# A refill costs Label Studio the same for one task as for several.
REFILL_AT = 0.7


def recall(session: Session, queues: Mapping[int, Queue], refresh: Collection[Queue]) -> None:
    """Take back unwanted tasks and, in the queues to `refresh`, those from an older ranking."""
    repeats = set(
        session.scalars(
            select(Assignment.id)
            .join(Assignment.entry)
            .join(Queue)
            .where(Assignment.delivery == Delivery.WAITING)
            .where(
                case(
                    (Assignment.purpose == Purpose.REVIEW, queries.reviewed_by(Queue.annotator_id)),
                    else_=queries.answered_by(Queue.annotator_id),
                )
            )
        )
    )
    ranking, has_ended = facts.SERVED_RANKING.get(session), bool(facts.ENDED.get(session))
    ahead: Counter[int] = Counter()
    for assignment in queries.outstanding(session):
        queue = queues[assignment.queue_id]
        is_outdated = (
            assignment.ranking < ranking and ahead[queue.id] >= IN_HAND and queue in refresh
        )
        if is_outdated or assignment.id in repeats or not _is_wanted(assignment, queue, has_ended):
            withdraw_later(assignment)
        else:
            ahead[queue.id] += 1
    session.commit()


def withdraw_later(assignment: Assignment) -> None:
    # One that is only planned may have reached the channel; it is recalled once its task is known.
    if assignment.delivery == Delivery.WAITING:
        assignment.delivery = Delivery.RECALLED


def plan(
    loop: Loop, session: Session, queues: Collection[Queue], active: Collection[Queue]
) -> None:
    """Top the queues up with planned assignments."""
    depth = loop.settings.queues.depth
    held = queries.outstanding(session)
    waiting = Counter(assignment.queue_id for assignment in held)
    wanted = {
        queue: depth - waiting[queue.id]
        for queue in queues
        if queue.annotator.working and waiting[queue.id] <= depth * REFILL_AT
    }
    dealt = deal(loop, session, wanted, held, active)

    ranking = facts.SERVED_RANKING.get(session)
    for question in loop.kind.questions:
        picks = [pick for pick in dealt if pick[0].question == question.name]
        if not picks:
            continue
        live = facts.LIVE_VERSION.get(session) if question == loop.kind.learned else 0
        version = session.get(Version, live)
        withheld = version is None or is_withheld(version, loop.settings)
        predicted = propose(loop, version, {entry for _, entry, _ in picks})
        for queue, entry, purpose in picks:
            if entry.id not in predicted:
                entry.stage = Stage.UNREADABLE
                continue
            proposal, shown = prelabel(loop, session, entry, purpose, predicted[entry.id], withheld)
            session.add(
                Assignment(
                    key=secrets.token_hex(16),
                    entry=entry,
                    queue_id=queue.id,
                    purpose=purpose,
                    version=live,
                    ranking=ranking,
                    proposal=proposal,
                    shown=shown,
                )
            )
        session.commit()


def deliver(loop: Loop, channel: Channel, session: Session, queue: Queue) -> None:
    """Offers come before withdrawals, so that the queue is never empty in between."""
    address = open_queue(loop, channel, session, queue)
    question = loop.kind.form(queue.question)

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


def _is_wanted(assignment: Assignment, queue: Queue, has_ended: bool) -> bool:
    entry, person = assignment.entry, queue.annotator
    has_ended &= ends(queue.question)
    if not person.working:
        return False
    if assignment.purpose == Purpose.REVIEW:
        return person.expert and entry.stage == Stage.REVIEW
    if assignment.purpose == Purpose.GOLD:
        return not (person.expert or has_ended) and entry.role == Role.GOLD
    return entry.stage == Stage.DOUBTFUL or (entry.stage == Stage.FRESH and not has_ended)
