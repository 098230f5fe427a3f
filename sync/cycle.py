"""One turn of the loop: pull, score, merge, refill. It can be killed and run again at any point."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Assignment, Entry
from campaign.states import Delivery, Stage, Staleness
from imagery.errors import ImageryError
from sync import dispatch, stopping, team
from sync.aggregate import BATCH, aggregate
from sync.channels.protocol import Channel
from sync.errors import ChannelError
from sync.gold import request_gold
from sync.loop import SYNC_LOCK, Loop
from sync.pull import pull
from sync.score import score
from sync.tiles import read_tiles
from sync.triage.gate import enrol
from sync.triage.order import reorder


def sync(loop: Loop, channel: Channel, only: int | None = None, backlog: int | None = BATCH) -> int:
    """Sync the queue that a webhook named, or all of them. Gives the count of new revisions.

    A queue that fails does not hold up the others; its error is raised at the end.
    """
    failures: list[Exception] = []

    @contextmanager
    def noting_failure() -> Iterator[None]:
        try:
            yield
        except ChannelError as error:
            failures.append(error)

    if only is None:
        team.welcome(loop, channel)
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        enrol(loop, session)
        queues = {queue.id: queue for queue in team.queues(loop, session, channel.now())}
        revisions, pulled = 0, []
        for queue in queues.values():
            if only in (None, queue.id):
                with noting_failure():
                    revisions += pull(loop, channel, session, queue, woken=only is not None)
                    pulled.append(queue)

        aggregate(loop, session, backlog=0)
        score(loop, session)
        if only is None:
            _retry_unreadable(loop, session)
        aggregate(loop, session, backlog=backlog if only is None else 0)
        reorder(loop, session)
        stopping.review(loop, session)
        if only is None:
            request_gold(loop, session)

        active_since = channel.now() - timedelta(minutes=loop.settings.queues.idle_minutes)
        active = {
            queue
            for queue in queues.values()
            if queue.annotator.working and queue.last_active > active_since
        }
        # Only just after a pull do we know what is on a person's screen.
        seen = {q for q in active.intersection(pulled) if q.question == loop.kind.learned.name}
        dispatch.recall(session, queues, refresh=seen)
        dispatch.plan(loop, session, pulled, active)

        undelivered = Assignment.delivery.in_([Delivery.PLANNED, Delivery.RECALLED])
        pending = session.scalars(select(Assignment.queue_id).where(undelivered)).all()
        for queue_id in dict.fromkeys([*(queue.id for queue in pulled), *pending]):
            with noting_failure():
                dispatch.deliver(loop, channel, session, queues[queue_id])
    if failures:
        raise failures[0]
    return revisions


def resume(loop: Loop, backend_url: str) -> None:
    """After a start: if the backend has moved, replace the tasks that point to where it was."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        if facts.BACKEND_URL.get(session) != backend_url:
            for assignment in queries.outstanding(session):
                dispatch.withdraw_later(assignment)
            facts.BACKEND_URL.set(session, backend_url)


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
