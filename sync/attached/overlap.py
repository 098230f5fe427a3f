"""Opening and closing a project's tasks, one answer at a time."""

from collections.abc import Iterator
from time import monotonic

from sqlalchemy.orm import Session

from campaign import facts
from campaign.schema import Entry, ProjectTask
from campaign.states import Role, Staleness
from sync.attached import order
from sync.attached.projects import Served


def set_overlaps(served: Served, session: Session, deadline: float) -> bool:
    """A task that nobody has answered is never closed. Says whether changes wait."""
    for task, more in list(_answers_wanted(served, session)):
        overlap = max(task.annotations + more, 1)
        is_open = overlap > task.annotations
        if is_open == task.is_open and (overlap == task.overlap or not is_open):
            continue
        task.is_deleted = not served.remote.set_overlap(task.id, overlap, is_open)
        task.overlap, task.is_open = overlap, is_open
        session.commit()
        if monotonic() > deadline:
            return True
    return False


def _answers_wanted(served: Served, session: Session) -> Iterator[tuple[ProjectTask, int]]:
    ranking = facts.EDITION.get(session).ranking
    is_placed, unmet = ~order.is_unplaced(ranking), order.unmet_by(order.scored_people(session))
    is_current = Entry.staleness == Staleness.CURRENT

    gold = order.tasks(served.loop, is_current, Entry.role == Role.GOLD)
    for task, _, placed, count in session.execute(gold.add_columns(is_placed, unmet)):
        yield task, count if placed and not facts.ENDED.get(session) else 0

    work = is_current, Entry.role != Role.GOLD, ProjectTask.annotations > 0
    # It opens only once its prediction is first in line, and blank.
    reopened = order.tasks(
        served.loop, *work, order.wants_another(), is_placed, ProjectTask.place == 0
    )
    yield from ((task, 1) for task in session.scalars(reopened))
    finished = order.tasks(served.loop, *work, ~order.wants_another(), ProjectTask.is_open)
    yield from ((task, 0) for task in session.scalars(finished))
