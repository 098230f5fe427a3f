"""Making tiles of a project's tasks, as their images arrive."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from time import monotonic

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, func, select
from sqlalchemy.orm import Session

from campaign.schema import Entry, ProjectTask, Scene, Tile
from campaign.states import Role, Stage
from imagery.difference import Moments, difference_scores, moments
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.matching import parent_scene
from imagery.scene import Layout
from label_configs.links import file_name
from ml_backend.selection.strategy import Candidate
from sync import holdout
from sync.attached.projects import Served

POOL = 5000  # Unanswered tasks whose images are held. The rest follow as those are answered.
FETCHERS = 4
CHUNK = 8 * FETCHERS
RETRY = timedelta(minutes=10)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Fetched:
    window: Window
    layout: Layout
    moments: Moments


def admit(served: Served, session: Session, deadline: float, *which: ColumnElement[bool]) -> bool:
    """Answered tasks first, and then those that are asked for. Says whether any still wait."""
    fetched: dict[ProjectTask, _Fetched] = {}
    fresh = select(func.count()).where(
        Entry.question == served.loop.kind.learned.name, Entry.stage == Stage.FRESH
    )
    room = POOL - (session.scalar(fresh) or 0)
    with ThreadPoolExecutor(FETCHERS) as pool:
        while True:
            needed = () if which or room > len(fetched) else (_is_urgent(),)
            waiting = _waiting(*which, *needed).where(
                ProjectTask.id.not_in([t.id for t in fetched])
            )
            tasks = session.scalars(waiting.limit(CHUNK)).all()
            if not tasks or (fetched and monotonic() > deadline) or len(fetched) >= POOL:
                break
            outcomes = pool.map(partial(_fetch, served), [task.links for task in tasks])
            for task, outcome in zip(tasks, list(outcomes), strict=True):
                if isinstance(outcome, _Fetched):
                    fetched[task], task.problem = outcome, None
                else:
                    task.problem, task.retry_at = str(outcome), datetime.now(UTC) + RETRY
                    log.warning("Task %d of project %d: %s", task.id, served.project.id, outcome)
            session.commit()
            if monotonic() > deadline and not fetched:
                break
    _add_tiles(served, session, fetched)
    session.commit()
    return bool(tasks)


def history_waits(session: Session) -> bool:
    """Whether answers are still on their way in, so that training would be premature."""
    return bool(session.scalar(select(_waiting(ProjectTask.has_history).exists())))


def _waiting(*which: SQLColumnExpression[bool]) -> Select[ProjectTask]:
    is_due = ProjectTask.retry_at.is_(None) | (ProjectTask.retry_at < datetime.now(UTC))
    return (
        select(ProjectTask)
        .where(ProjectTask.tile_id.is_(None), ~ProjectTask.is_deleted, is_due, *which)
        .order_by(ProjectTask.has_history.desc(), ProjectTask.is_wanted.desc(), ProjectTask.shuffle)
    )


def _is_urgent() -> ColumnElement[bool]:
    return ProjectTask.has_history | ProjectTask.is_wanted


def _fetch(served: Served, links: Sequence[str]) -> _Fetched | ImageryError:
    try:
        pictures = served.images.open(links)
    except ImageryError as error:
        return error
    pixels = pictures.read()
    return _Fetched(pictures.grid.whole, pixels.layout, moments(pixels))


def _add_tiles(served: Served, session: Session, fetched: dict[ProjectTask, _Fetched]) -> None:
    if not fetched:
        return
    loop, learned = served.loop, []
    differences = difference_scores([found.moments for found in fetched.values()]).tolist()
    priorities = loop.strategy.priorities(list(map(Candidate, differences)), loop.rng)
    taken = {name.casefold() for name in session.scalars(select(Tile.name))}
    for (task, found), difficulty, priority in zip(
        fetched.items(), differences, priorities, strict=True
    ):
        name = _name(task, taken)
        paths = map(loop.campaign.stored_path, served.images.paths(task.links))
        scene = Scene(name=name, paths=list(paths), layout=list(found.layout), stretches=[])
        task.tile = Tile(scene=scene, name=name, has_gaps=False, **found.window._asdict())
        ranked = {"priority": priority, "difficulty": difficulty, "inherited": task.inherited}
        entries = [Entry(tile=task.tile, question=q.name, **ranked) for q in loop.kind.questions]
        session.add_all(entries)
        learned.append(entries[-1])
    if loop.kind.has_model:
        _set_validation_aside(served, session, list(zip(fetched, learned, strict=True)))


def _set_validation_aside(
    served: Served, session: Session, new: Sequence[tuple[ProjectTask, Entry]]
) -> None:
    """The answered and the unanswered each give their share, so that history is judged at once."""
    room = holdout.room(served.loop, session, Role.VALIDATION)
    answered = [entry for task, entry in new if task.has_history]
    unanswered = [entry for task, entry in new if not task.has_history]
    share = served.loop.settings.imagery.validation_share
    for entries, wanted in ((answered, int(share * len(answered))), (unanswered, room)):
        scenes = [parent_scene(entry.tile.name) or entry.tile.name for entry in entries]
        for index in holdout.draw_validation([scenes], min(wanted, room), served.loop.rng):
            entries[index].role, room = Role.VALIDATION, room - 1


def _name(task: ProjectTask, taken: set[str]) -> str:
    """That of its last image, as long as no other tile has it in any letter case."""
    name = file_name(task.links[-1]).stem or f"task-{task.id}"
    while name.casefold() in taken:
        name = f"{name}-{task.id}"
    taken.add(name.casefold())
    return name
