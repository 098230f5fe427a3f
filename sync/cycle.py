"""One turn of the loop: pull, score, merge, refill. It can be killed and run again at any point."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import select

from campaign import facts, queries
from campaign.schema import Assignment
from campaign.states import Delivery
from sync import dispatch, team
from sync.aggregate import BATCH, aggregate
from sync.channels.protocol import Channel
from sync.errors import ChannelError
from sync.gold import request_gold
from sync.loop import SYNC_LOCK, Loop
from sync.pull import pull
from sync.score import score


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
        queues = {queue.id: queue for queue in team.queues(loop, session)}
        revisions, pulled = 0, []
        for queue in queues.values():
            if only in (None, queue.id):
                with noting_failure():
                    revisions += pull(loop, channel, session, queue)
                    pulled.append(queue)

        aggregate(loop, session, backlog=0)
        score(loop, session)
        aggregate(loop, session, backlog=backlog if only is None else 0)
        if only is None:
            request_gold(loop, session)

        now = channel.now()
        active_since = now - timedelta(minutes=loop.settings.queues.idle_minutes)
        at_work = {queue.id for queue in pulled if queue.annotator.last_active > active_since}
        dispatch.recall(session, queues, at_work)
        # The best go first, and so get the hardest tiles.
        for queue in sorted(pulled, key=lambda queue: -(queue.annotator.skill or 0)):
            if unreadable := dispatch.plan(loop, session, queue, now):
                facts.problem("imagery").set(session, str(unreadable[0]))
                session.commit()

        undelivered = Assignment.delivery.in_([Delivery.PLANNED, Delivery.RECALLED])
        pending = session.scalars(select(Assignment.queue_id).where(undelivered)).all()
        for queue_id in dict.fromkeys([*(queue.id for queue in pulled), *pending]):
            with noting_failure():
                dispatch.deliver(loop, channel, session, queues[queue_id])
    if failures:
        raise failures[0]
    return revisions


def resume(loop: Loop, backend_url: str) -> None:
    """After a start: try stalled tiles again, and replace tasks whose images have moved."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        team.retry_stalled(session)
        facts.problem("imagery").set(session, None)
        if facts.BACKEND_URL.get(session) != backend_url:
            for assignment in queries.outstanding(session):
                dispatch.withdraw_later(assignment)
            facts.BACKEND_URL.set(session, backend_url)
