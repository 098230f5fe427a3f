"""Keeping queues full of the right tasks: decide in the database, then tell the channel."""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, partial

import numpy as np
from sqlalchemy import case, select
from sqlalchemy.orm import Session, contains_eager, undefer

from campaign import facts, queries
from campaign.schema import Assignment, Entry, Queue, Version
from campaign.states import Delivery, Purpose, Role, Stage
from sync.channels.protocol import Channel, Offer
from sync.loop import Loop
from sync.prelabels import is_withheld, prelabel, propose
from sync.redealt import clear_the_way
from sync.routing import AtWork, deal
from sync.stopping import has_ended
from sync.team import open_queue

# A new model replaces a queue's tasks but for these first ones, which may be on the screen.
IN_HAND = 2
# That takes seconds a queue, and others must not run dry meanwhile. The rest wait for their turn.
MOST_REFRESHED = 6
# A refill costs Label Studio the same for one task as for several.
REFILL_AT = 0.7
SECONDS_DEEP, DEEPEST = 30, 100
ASKED_AGAIN = Purpose.REPEAT, Purpose.CARD

# Each with its queue, and whether that queue's owner has done its entry already.
_WAITING = (
    select(
        Assignment,
        Queue,
        case(
            (Assignment.purpose == Purpose.REVIEW, queries.reviewed_by(Queue.annotator_id)),
            else_=queries.answered_by(Queue.annotator_id),
        ),
    )
    .join(Assignment.entry)
    .join(Queue, Queue.id == Assignment.queue_id)
    .where(Assignment.delivery.in_(queries.OUTSTANDING))
    .options(contains_eager(Assignment.entry))
)


def recall(
    loop: Loop,
    session: Session,
    queues: Collection[Queue],
    entries: Sequence[int] | None,
    refresh: Collection[Queue],
) -> None:
    """Take back unwanted tasks and, in the queues to `refresh`, those from an older ranking.

    It looks at all of `queues`, and at the tasks of `entries` in any other. None is every entry.
    """
    if entries is None or len(entries) > queries.MOST_VALUES:
        searches = [_WAITING]
    else:
        searches = [_WAITING.where(Assignment.queue_id.in_([queue.id for queue in queues]))]
        searches += [_WAITING.where(Assignment.entry_id.in_(entries))] * bool(entries)
    found = {row[0].id: row for search in searches for row in session.execute(search)}
    ranking = facts.SERVED_RANKING.get(session)
    ended = cache(partial(has_ended, loop, session))
    ahead: Counter[int] = Counter()
    refreshed: set[int] = set()
    for _, (assignment, queue, is_done) in sorted(found.items()):
        is_outdated = assignment.purpose != Purpose.CARD and (
            assignment.ranking < ranking and ahead[queue.id] >= IN_HAND and queue in refresh
        )
        if is_outdated and len(refreshed) < MOST_REFRESHED:
            refreshed.add(queue.id)
        is_repeat = is_done and assignment.purpose not in ASKED_AGAIN
        is_wanted = _may_work(loop, queue) and _is_wanted(assignment, queue, ended(queue.question))
        if (is_outdated and queue.id in refreshed) or is_repeat or not is_wanted:
            withdraw_later(assignment)
        else:
            ahead[queue.id] += 1
    session.commit()


def withdraw_later(assignment: Assignment) -> None:
    # One that is only planned may have reached the channel; it is recalled once its task is known.
    if assignment.delivery == Delivery.WAITING:
        assignment.delivery = Delivery.RECALLED


def plan(loop: Loop, session: Session, queues: Collection[Queue], at_work: AtWork) -> None:
    """Top the queues up with planned assignments."""
    queues = [queue for queue in queues if _may_work(loop, queue)]
    _plan_cards(loop, session, queues)
    held: dict[int, list[int]] = {queue.id: [] for queue in queues}
    for number, entry_id in session.execute(
        select(Assignment.queue_id, Assignment.entry_id).where(
            Assignment.delivery.in_(queries.OUTSTANDING), Assignment.queue_id.in_(held)
        )
    ):
        held[number].append(entry_id)
    wanted = {q: n for q in queues if (n := _wanted(loop, session, q, len(held[q.id]), at_work))}
    if not (dealt := deal(loop, session, wanted, held, at_work)):
        return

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
    """Offers come before most withdrawals, so that the queue is never empty in between."""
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

    clear_the_way(channel, session, queue, address)
    if planned := pending(Delivery.PLANNED):
        words = loop.kind.rules_of(queue.question).captions(loop, session, planned)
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


def _may_work(loop: Loop, queue: Queue) -> bool:
    return queue.annotator.working and loop.kind.rules_of(queue.question).admits(queue.annotator)


def _wanted(loop: Loop, session: Session, queue: Queue, waiting: int, at_work: AtWork) -> int:
    """How many tasks to add. Someone quick gets more, as long as that leaves the others plenty."""
    depth = loop.settings.queues.depth
    quick = min(int(SECONDS_DEEP / queue.seconds), DEEPEST) if queue.seconds else 0
    if quick > depth and waiting <= quick * REFILL_AT:
        sharers = 2 * (at_work.count(session) + 1)
        fresh = select(Entry.id).filter_by(stage=Stage.FRESH, question=queue.question)
        depth = max(depth, queries.count_up_to(session, fresh, quick * sharers) // sharers)
    return depth - waiting if waiting <= depth * REFILL_AT else 0


def _plan_cards(loop: Loop, session: Session, queues: Collection[Queue]) -> None:
    for queue in queues:
        for entry, note in loop.kind.rules_of(queue.question).cards(loop, session, queue):
            card = {"purpose": Purpose.CARD, "note": note, "version": 0, "ranking": 0}
            # It opens with a hidden tick, since the editor submits no task without one.
            tick = {"proposal": np.ones((1, 1), np.uint8), "shown": True}
            key = secrets.token_hex(16)
            session.add(Assignment(key=key, entry=entry, queue_id=queue.id, **card, **tick))
    session.commit()


def _is_wanted(assignment: Assignment, queue: Queue, is_over: bool) -> bool:
    entry, person = assignment.entry, queue.annotator
    if assignment.purpose in ASKED_AGAIN:
        return True
    if assignment.purpose == Purpose.REVIEW:
        return person.expert and entry.stage == Stage.REVIEW
    if assignment.purpose == Purpose.GOLD:
        return not (person.expert or is_over) and entry.role == Role.GOLD
    return entry.stage == Stage.DOUBTFUL or (entry.stage == Stage.FRESH and not is_over)
