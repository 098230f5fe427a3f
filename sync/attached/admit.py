"""Making tiles of a project's tasks, as their images arrive."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from time import monotonic

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, func, select
from sqlalchemy.orm import Session

from campaign.schema import Entry, ProjectTask, Scene, Tile
from campaign.states import Role, Stage
from imagery.alteration import Alteration
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.matching import parent_scene
from imagery.scene import Pixels
from imagery.signatures import Signature
from label_configs.links import file_name
from sync import holdout
from sync.attached.projects import Served
from sync.new_rows import rank_coldly
from sync.tiles import window_of

POOL = 5000  # Unanswered tasks whose images are held. The rest follow as those are answered.
FETCHERS = 4
CHUNK = 8 * FETCHERS
THUMBNAIL = 64  # Pixels a side.
MOST_FITTED = 100
RETRY = timedelta(minutes=10)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Fetched:
    window: Window
    thumbnail: Pixels


def admit(served: Served, session: Session, seconds: float, *which: ColumnElement[bool]) -> bool:
    """Answered tasks first, and then those that are asked for. Says whether any still wait."""
    deadline, fetched = monotonic() + seconds, dict[ProjectTask, _Fetched]()
    fresh = select(func.count()).where(
        Entry.question == served.loop.kind.learned.name, Entry.stage == Stage.FRESH
    )
    room = POOL - (session.scalar(fresh) or 0)
    while True:
        needed = () if which or room > len(fetched) else (_is_urgent(),)
        waiting = _waiting(*which, *needed).where(ProjectTask.id.not_in([t.id for t in fetched]))
        tasks = session.scalars(waiting.limit(CHUNK)).all()
        if not tasks or monotonic() > deadline or len(fetched) >= POOL:
            break
        for task, outcome in _fetch_all(served, tasks, patience=seconds):
            task.problem = task.retry_at = None
            if isinstance(outcome, ImageryError):
                task.problem, task.retry_at = str(outcome), datetime.now(UTC) + RETRY
                log.warning("Task %d of project %d: %s", task.id, served.project.id, outcome)
            elif task.tile:
                _follow(served, task, task.tile, outcome)
            else:
                fetched[task] = outcome
        session.commit()
    _add_tiles(served, session, fetched)
    session.commit()
    return bool(tasks)


def history_waits(session: Session) -> bool:
    """Whether answers are still on their way in, so that training would be premature."""
    untried = _waiting(ProjectTask.has_history, ProjectTask.problem.is_(None))
    return bool(session.scalar(select(untried.exists())))


def _waiting(*which: SQLColumnExpression[bool]) -> Select[ProjectTask]:
    is_new = ProjectTask.tile_id.is_(None) & ProjectTask.retry_at.is_(None)
    is_due = is_new | (ProjectTask.retry_at < datetime.now(UTC))
    urgency = ProjectTask.has_history.desc(), ProjectTask.is_wanted.desc(), ProjectTask.shuffle
    return (
        select(ProjectTask)
        .where(is_due, ~ProjectTask.is_deleted | ProjectTask.has_history, *which)
        .order_by(ProjectTask.problem.is_not(None), *urgency)
    )


def _fetch_all(
    served: Served, tasks: Sequence[ProjectTask], patience: float
) -> Iterator[tuple[ProjectTask, _Fetched | ImageryError]]:
    """It gives up once nothing has arrived for `patience` seconds. What is begun still finishes."""
    pool = ThreadPoolExecutor(FETCHERS)
    jobs = {pool.submit(_fetch, served, task.links): task for task in tasks}
    try:
        while done := wait(jobs, patience, FIRST_COMPLETED).done:
            yield from ((jobs.pop(job), job.result()) for job in done)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    slow = ImageryError("The image is slow to arrive. It is tried again in ten minutes.")
    yield from ((task, slow) for job, task in jobs.items() if not job.cancelled())


def _follow(served: Served, task: ProjectTask, tile: Tile, found: _Fetched) -> None:
    """A task's links have changed. Label Studio shows its annotations on the new images."""
    if found.window == window_of(tile):
        tile.scene.dates = _dates(served, task)
    else:
        # Unreadable, and so never trained on.
        tile.scene.dates = [{"files": [""]} for _ in task.links]
        task.problem = "Its image has changed size, so it is left out. Import it as a new task."


def _dates(served: Served, task: ProjectTask) -> list[dict[str, object]]:
    stored = map(served.loop.campaign.stored_path, served.images.paths(task.links))
    return [{"files": [path]} for path in stored]


def _is_urgent() -> ColumnElement[bool]:
    return ProjectTask.has_history | ProjectTask.is_wanted


def _fetch(served: Served, links: Sequence[str]) -> _Fetched | ImageryError:
    try:
        pictures = served.images.open(links)
    except ImageryError as error:
        return error
    return _Fetched(pictures.grid.whole, pictures.read().thinned(THUMBNAIL))


def _add_tiles(served: Served, session: Session, fetched: dict[ProjectTask, _Fetched]) -> None:
    if not fetched:
        return
    loop, thumbnails = served.loop, [found.thumbnail for found in fetched.values()]
    alteration = Alteration.fit(thumbnails[:: 1 + len(thumbnails) // MOST_FITTED])
    taken = {name.casefold() for name in session.scalars(select(Tile.name))}
    for task, found in fetched.items():
        name, layout = _name(task, taken), list(found.thumbnail.layout)
        scene = Scene(name=name, dates=_dates(served, task), layout=layout, stretches=[])
        task.tile = Tile(scene=scene, name=name, has_gaps=False, **found.window._asdict())
        session.add(task.tile)
    learned = [
        Entry(tile=task.tile, question=loop.kind.learned.name, inherited=task.inherited)
        for task in fetched
    ]
    rank_coldly(loop, learned, [Signature.of(pixels, alteration) for pixels in thumbnails])
    for entry in learned:
        alike = {
            name: getattr(entry, name) for name in ("tile", "priority", "difficulty", "inherited")
        }
        session.add_all(
            [*(Entry(question=q.name, **alike) for q in loop.kind.questions[:-1]), entry]
        )
    if loop.kind.has_model:
        _set_validation_aside(served, session, list(zip(fetched, learned, strict=True)))


def _set_validation_aside(
    served: Served, session: Session, new: Sequence[tuple[ProjectTask, Entry]]
) -> None:
    """The answered and the unanswered each give their share, so that history is judged at once."""
    room = holdout.room(served.loop, session, Role.VALIDATION)
    new = [(task, entry) for task, entry in new if task.ranking is None]  # Never pre-labelled.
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
