"""A tile that is taken back from someone and dealt to them again, as after a new ranking."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Assignment, Entry, Queue
from campaign.states import Delivery, Purpose
from sync.channels.protocol import Channel


def clear_the_way(channel: Channel, session: Session, queue: Queue, address: str) -> None:
    """Park the old tasks before the new are offered, and drop those that came too late.

    Otherwise someone who works on while Label Studio fails would be given each tile twice.
    """
    _drop_answered(session, queue)
    states = Delivery.PLANNED, Delivery.WAITING, Delivery.RECALLED
    theirs = select(Assignment).filter_by(queue_id=queue.id).where(Assignment.delivery.in_(states))
    served = session.scalars(
        theirs.where(Assignment.purpose != Purpose.CARD).order_by(Assignment.id)
    )
    new, tasks = dict[int, Assignment](), dict[str, Assignment]()
    for each in served:
        if each.task:
            tasks[each.task] = each
        else:
            new[each.entry_id] = each
    old = [
        task for task, a in tasks.items() if a.delivery == Delivery.RECALLED and a.entry_id in new
    ]
    if not old:
        return
    # The last first, so that the one on the screen is still the first without an answer.
    channel.withdraw(address, old[::-1])
    reached = {task.id for task in channel.peek(address, list(tasks)) if task.submissions}
    on_screen = [task for task in tasks if task not in reached][:1] if reached else []
    for task in old:
        tasks[task].delivery = Delivery.WITHDRAWN
        if task in reached or task in on_screen:
            new[tasks[task].entry_id].delivery = Delivery.WITHDRAWN
    session.commit()


def _drop_answered(session: Session, queue: Queue) -> None:
    """Those whose old task was answered since. One that has landed is parked by the next pull."""
    planned = select(Assignment).filter_by(queue_id=queue.id, delivery=Delivery.PLANNED)
    once = Assignment.purpose.in_([Purpose.WORK, Purpose.GOLD, Purpose.VALIDATION])
    done = planned.join(Entry).where(once, queries.answered_by(queue.annotator_id))
    for assignment in session.scalars(done).all():
        assignment.delivery = Delivery.WITHDRAWN
    session.commit()
