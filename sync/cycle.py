"""One turn of the loop: pull, score, merge, refill. It can be killed and run again at any point.

A turn for one queue reads only what that queue's answers touch, so it costs the same in a
campaign of any size. Whatever else has changed is found by the next sweep.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Assignment, Entry, Queue
from campaign.states import Delivery, Stage, Staleness
from imagery.errors import ImageryError
from sync import dispatch, stopping, team
from sync.aggregate import BATCH, aggregate
from sync.channels.protocol import Channel
from sync.errors import ChannelError
from sync.gold import request_gold
from sync.loop import SYNC_LOCK, Loop
from sync.pull import pull
from sync.routing import AtWork
from sync.score import score
from sync.tiles import read_tiles

PART = 32  # Queues that a sweep syncs before it lets others have the lock.


def sync(loop: Loop, channel: Channel, only: int | None = None, backlog: int | None = BATCH) -> int:
    """Sync the queue that a webhook named, or all of them. Gives the count of new revisions.

    A queue that fails does not hold up the others; its error is raised at the end.
    """
    with _Turns(loop, channel) as turns:
        if only is not None:
            turns.take(Queue.id == only)
        else:
            turns.sweep(0, backlog)
            for part in range(1, parts(loop)):
                turns.sweep(part, backlog)
    return turns.revisions


def sweep(loop: Loop, channel: Channel, part: int) -> None:
    """One of `parts`, for a worker that answers webhooks between them."""
    with _Turns(loop, channel) as turns:
        turns.sweep(part, BATCH)


def parts(loop: Loop) -> int:
    with loop.campaign.session() as session:
        return 1 + (session.scalar(select(func.max(Queue.id) - 1)) or 0) // PART


def resume(loop: Loop, backend_url: str) -> None:
    """After a start: if the backend has moved, replace the tasks that point to where it was."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        if facts.BACKEND_URL.get(session) != backend_url:
            for assignment in queries.outstanding(session):
                dispatch.withdraw_later(assignment)
            facts.BACKEND_URL.set(session, backend_url)


class _Turns:
    def __init__(self, loop: Loop, channel: Channel) -> None:
        self._loop, self._channel = loop, channel
        self._failures: list[ChannelError] = []
        self.revisions = 0

    def __enter__(self) -> "_Turns":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if self._failures and not raised:
            raise self._failures[0]

    def sweep(self, part: int, backlog: int | None) -> None:
        """The first part also sees to what belongs to no queue."""
        if part == 0:
            team.welcome(self._loop, self._channel)
        which = Queue.id.between(part * PART + 1, (part + 1) * PART)
        self.take(which, backlog, woken=False, tidies=part == 0)

    def take(
        self,
        which: ColumnElement[bool],
        backlog: int | None = 0,
        *,
        woken: bool = True,
        tidies: bool = False,
    ) -> None:
        loop, channel = self._loop, self._channel
        with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
            for rules in loop.kind.rules.values():
                rules.prepare(loop, session)
                if tidies:
                    rules.tidy(loop, session)
            if tidies:
                team.add_queues(loop, session, channel.now())
            pulled = self._pull(session, which, woken)

            merged = aggregate(loop, session, backlog=0)
            score(loop, session)
            if tidies:
                _retry_unreadable(loop, session)
            merged += aggregate(loop, session, backlog=backlog)
            for rules in loop.kind.rules.values():
                rules.rank(loop, session)
            has_ended_or_reopened = stopping.review(loop, session, recount=tidies)
            if tidies:
                request_gold(loop, session)

            at_work = AtWork.at(channel.now(), loop.settings)
            # Only just after a pull do we know what is on a person's screen.
            seen = {q for q in pulled if q in at_work and q.question == loop.kind.learned.name}
            if woken and self.revisions > 1:
                seen.clear()  # Answers have piled up, so refills come before a better order.
            touched = None if has_ended_or_reopened else merged
            dispatch.recall(loop, session, pulled, touched, refresh=seen)
            dispatch.plan(loop, session, pulled, at_work)
            self._deliver(session, pulled)

    def _pull(self, session: Session, which: ColumnElement[bool], woken: bool) -> list[Queue]:
        pulled = []
        for queue in session.scalars(select(Queue).where(which).order_by(Queue.id)).all():
            with self._noting_failure():
                self.revisions += pull(self._loop, self._channel, session, queue, woken=woken)
                pulled.append(queue)
        return pulled

    def _deliver(self, session: Session, pulled: Sequence[Queue]) -> None:
        undelivered = Assignment.delivery.in_([Delivery.PLANNED, Delivery.RECALLED])
        pending = session.scalars(select(Assignment.queue_id).where(undelivered)).all()
        for number in dict.fromkeys([*(queue.id for queue in pulled), *pending]):
            with self._noting_failure():
                dispatch.deliver(self._loop, self._channel, session, session.get_one(Queue, number))

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ChannelError as error:
            self._failures.append(error)


def _retry_unreadable(loop: Loop, session: Session) -> None:
    """Reopen some of the tiles whose imagery is back, and keep the reason for the rest."""
    lost = select(Entry).where(Entry.stage == Stage.UNREADABLE)
    failures: list[ImageryError] = []
    some = session.scalars(lost.order_by(func.random()).limit(BATCH)).all()
    readable = [entry for entry, _, _ in read_tiles(loop, some, failures)]
    for entry in readable:
        entry.staleness = Staleness.URGENT
    facts.problem("imagery").set(session, str(failures[0]) if failures else None)
    session.commit()
