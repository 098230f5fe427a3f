"""Keeping queues full of the right tasks: decide in the database, then tell the channel."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session, undefer

from campaign import facts, queries
from campaign.schema import Assignment, Entry, Queue, Version
from campaign.states import Delivery, Purpose, Role, Stage
from sync.channels.protocol import Channel, Offer
from sync.chips.showing import captions
from sync.chips.teaching import examples, feedback
from sync.kinds.kind import EXPERT
from sync.loop import Loop
from sync.prelabels import is_withheld, prelabel, propose
from sync.routing import deal
from sync.stopping import ends
from sync.team import open_queue

# A new model replaces a queue's tasks but for these first ones, which may be on the screen.
IN_HAND = 2
# A refill costs Label Studio the same for one task as for several.
REFILL_AT = 0.7
SECONDS_DEEP, DEEPEST = 30, 100
ASKED_AGAIN = Purpose.REPEAT, Purpose.CARD


def recall(session: Session, queues: Mapping[int, Queue], refresh: Collection[Queue]) -> None:
    """Take back unwanted tasks and, in the queues to `refresh`, those from an older ranking."""
    repeats = set(
        session.scalars(
            select(Assignment.id)
            .join(Assignment.entry)
            .join(Queue)
            .where(Assignment.delivery == Delivery.WAITING)
            .where(Assignment.purpose.not_in(ASKED_AGAIN))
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
        is_outdated = assignment.purpose != Purpose.CARD and (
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
    if loop.kind.verifies:
        _plan_cards(loop, session, queues)
    held = queries.outstanding(session)
    waiting = Counter(assignment.queue_id for assignment in held)
    depths = {
        queue: _depth(loop, session, queue, len(active)) for queue in queues if _may_work(queue)
    }
    wanted = {
        q: depth - waiting[q.id]
        for q, depth in depths.items()
        if waiting[q.id] <= depth * REFILL_AT
    }
    dealt = deal(loop, session, wanted, held, active)

    ranking = facts.SERVED_RANKING.get(session)
    for question in loop.kind.questions:
        picks = [pick for pick in dealt if pick[0].question == question.name]
        if not picks:
            continue
        is_drawn = question == loop.kind.learned and loop.kind.draws
        live = facts.LIVE_VERSION.get(session) if is_drawn else 0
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
        words = captions(loop, session, planned) if loop.kind.verifies else [{}] * len(planned)
        offers = [
            Offer(
                a.key,
                [] if a.prelabel is None else question.to_result(a.prelabel),
                fields,
                goes_first=a.purpose == Purpose.CARD,
            )
            for a, fields in zip(planned, words, strict=True)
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


def _may_work(queue: Queue) -> bool:
    return queue.annotator.working and (queue.question != EXPERT or queue.annotator.expert)


def _depth(loop: Loop, session: Session, queue: Queue, queues_at_work: int) -> int:
    """Deeper for someone quick, as long as that leaves the others plenty."""
    least = loop.settings.queues.depth
    quick = min(int(SECONDS_DEEP / queue.seconds), DEEPEST) if queue.seconds else 0
    if quick <= least:
        return least
    sharers = 2 * (queues_at_work + 1)
    fresh = select(Entry.id).filter_by(stage=Stage.FRESH, question=queue.question)
    left = session.scalar(select(func.count()).select_from(fresh.limit(quick * sharers).subquery()))
    return max(least, (left or 0) // sharers)


def _plan_cards(loop: Loop, session: Session, queues: Collection[Queue]) -> None:
    for queue in queues:
        person = queue.annotator
        if queue.question == loop.kind.learned.name and person.working and not person.expert:
            for entry, note in [*examples(loop, session, queue), *feedback(loop, session, queue)]:
                card = {"purpose": Purpose.CARD, "note": note, "version": 0, "ranking": 0}
                key = secrets.token_hex(16)
                session.add(
                    Assignment(key=key, entry=entry, queue_id=queue.id, shown=False, **card)
                )
    session.commit()


def _is_wanted(assignment: Assignment, queue: Queue, has_ended: bool) -> bool:
    entry, person = assignment.entry, queue.annotator
    has_ended &= ends(queue.question)
    if not _may_work(queue):
        return False
    if assignment.purpose in ASKED_AGAIN:
        return True
    if assignment.purpose == Purpose.REVIEW:
        return person.expert and entry.stage == Stage.REVIEW
    if assignment.purpose == Purpose.GOLD:
        return not (person.expert or has_ended) and entry.role == Role.GOLD
    return entry.stage == Stage.DOUBTFUL or (entry.stage == Stage.FRESH and not has_ended)
