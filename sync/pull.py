"""Answers from a personal queue into the database."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign.queries import OUTSTANDING
from campaign.schema import Assignment, Queue
from campaign.states import Delivery, Purpose
from sync import deletions
from sync.channels.protocol import Channel, Collected, Submission, Task
from sync.errors import ChannelError
from sync.loop import Loop
from sync.revisions import record
from sync.team import open_queue

QUICK = 5  # Seconds a task.
FRONT = 8
PACE_WEIGHT = 0.3  # Of the latest answer.


def pull(
    loop: Loop, channel: Channel, session: Session, queue: Queue, *, woken: bool = False
) -> int:
    """Gives the number of revisions stored. The cursor moves last, once nothing is left to do."""
    _open(loop, channel, session, queue)
    try:
        collected, waiting = _collect(channel, session, queue, woken)
    except ChannelError:
        if not _open(loop, channel, session, queue):
            raise
        return 0
    revisions, found = 0, []
    for task in collected.tasks:
        was_waiting = waiting.get(task.id)
        if task.is_served or task.submissions:
            waiting.pop(task.id, None)
        if was_waiting and task.is_served and not task.submissions:
            continue
        if assignment := session.scalar(select(Assignment).where(Assignment.key == task.key)):
            is_new = assignment.delivery != Delivery.ANSWERED
            revisions += record(loop, session, assignment, task, channel.now())
            for submission in task.submissions if is_new else ():
                _note_pace(queue, submission)
                loop.kind.rules_of(queue.question).answered(session, queue, submission.result)
            found.append((task, assignment))
    retracted = deletions.judge(session, channel.now(), _name(queue), queue)

    strays = []
    for task, assignment in found:
        if not task.submissions and (assignment, task.id) in retracted:
            assignment.delivery, assignment.task = Delivery.WAITING, task.id  # It is served again.
        # Such as the twin from an import that timed out, was repeated, and then landed.
        is_expected = assignment.delivery in OUTSTANDING and assignment.task in (None, task.id)
        if task.is_served and not (is_expected or task.submissions):
            strays.append(task.id)
    # Someone deleted or closed these tasks. Their tiles go back to the pool.
    for assignment in waiting.values():
        assignment.delivery = Delivery.WITHDRAWN
    deletions.of_tasks(session, _name(queue), len(waiting.keys() - {t.id for t in collected.tasks}))
    if revisions:
        queue.last_active = channel.now()
    if strays:
        session.commit()
        channel.withdraw(queue.address or "", strays)
    queue.cursor = collected.cursor
    session.commit()
    return revisions + len(retracted)


def _open(loop: Loop, channel: Channel, session: Session, queue: Queue) -> bool:
    """Says whether the queue was lost, and has been made again."""
    known = queue.address
    is_new = open_queue(loop, channel, session, queue) != known and known is not None
    if is_new:
        deletions.of_queue(session, _name(queue))
        session.commit()
    return is_new


def _name(queue: Queue) -> str:
    return f"the queue of {queue.annotator.email}"


def _collect(
    channel: Channel, session: Session, queue: Queue, woken: bool
) -> tuple[Collected, dict[str, Assignment]]:
    """With the waiting assignments that were asked about, by task."""
    address = queue.address or ""
    ours = select(Assignment).filter_by(queue_id=queue.id, delivery=Delivery.WAITING)
    as_served = ours.order_by(Assignment.purpose != Purpose.CARD, Assignment.id)
    waiting = {a.task: a for a in session.scalars(as_served) if a.task}
    is_quick = woken and (queue.seconds or QUICK) < QUICK
    if is_quick and (answered := _answered_in_front(channel, address, list(waiting)[:FRONT])):
        return Collected(answered, queue.cursor), {}
    return channel.collect(address, queue.cursor, list(waiting)), waiting


def _answered_in_front(channel: Channel, address: str, front: list[str]) -> list[Task]:
    """At an answer a second, a whole pull for each would swamp Label Studio.

    It gives none if there may be more than these. The cursor stays, so nothing is passed over.
    """
    answered = [task for task in channel.peek(address, front) if task.submissions] if front else []
    return answered if len(answered) < len(front) else []


def _note_pace(queue: Queue, submission: Submission) -> None:
    if submission.seconds:
        earlier = queue.seconds or submission.seconds
        queue.seconds = earlier + PACE_WEIGHT * (submission.seconds - earlier)
