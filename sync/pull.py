"""Answers from a personal queue into the database."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign.queries import OUTSTANDING
from campaign.schema import Assignment, Queue
from campaign.states import Delivery
from sync.channels.protocol import Channel
from sync.loop import Loop
from sync.revisions import record
from sync.team import open_queue


def pull(loop: Loop, channel: Channel, session: Session, queue: Queue) -> int:
    """Gives the number of revisions stored. They are committed together with the cursor."""
    address = open_queue(loop, channel, session, queue)
    ours = select(Assignment).where(Assignment.queue_id == queue.id)
    waiting = {
        a.task: a for a in session.scalars(ours.where(Assignment.delivery == Delivery.WAITING))
    }
    collected = channel.collect(address, queue.cursor, [task for task in waiting if task])

    revisions, strays = 0, []
    for task in collected.tasks:
        is_alive = task.is_served or bool(task.submissions)
        was_waiting = waiting.pop(task.id, None) if is_alive else None
        if was_waiting and not task.submissions:
            continue
        if assignment := session.scalar(select(Assignment).where(Assignment.key == task.key)):
            revisions += record(loop, session, assignment, task, channel.now())
            # Such as the twin from an import that timed out, was repeated, and then landed.
            is_expected = assignment.delivery in OUTSTANDING and assignment.task in (None, task.id)
            if task.is_served and not (is_expected or task.submissions):
                strays.append(task.id)
    # Someone deleted or closed these tasks. Their tiles go back to the pool.
    for assignment in waiting.values():
        assignment.delivery = Delivery.WITHDRAWN
    queue.cursor = collected.cursor
    if revisions:
        queue.last_active = channel.now()
    session.commit()
    channel.withdraw(address, strays)
    return revisions
