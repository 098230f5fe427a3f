"""Bringing our copy of a project's tasks up to date."""

import zlib
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic_core import to_jsonable_python
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Entry, ProjectTask
from campaign.states import Stage, Staleness
from imagery.matching import parent_scene
from label_configs.links import file_name
from sync import deletions
from sync.attached.projects import Served
from sync.channels.studio import SLOWEST_COMMIT, TIME_FORMAT
from sync.channels.tasks import StudioTask

BATCH = 500


def mirror(served: Served, session: Session, *, whole: bool = False) -> None:
    """Submissions are kept as they come, whether or not their images can be fetched.

    Only a whole listing shows which tasks were deleted, and what a project's settings rewrote.
    """
    session.commit()
    since = None if whole else facts.PULLED_UNTIL.get(session)
    began, seen = served.remote.studio.clock, set[int]()
    for page in served.remote.changed_tasks(since):
        _store(served, session, page)
        seen.update(found.id for found in page)
        session.commit()
    if since is None:
        known = session.scalars(select(ProjectTask.id).where(~ProjectTask.is_deleted))
        forget(session, sorted(set(known) - seen))
    facts.PULLED_UNTIL.set(session, f"{(began - SLOWEST_COMMIT).astimezone(UTC):{TIME_FORMAT}}")
    session.commit()


def forget(session: Session, deleted: Sequence[int]) -> None:
    """Take deleted tasks out of the pool. Their answers and labels stay."""
    deletions.of_tasks(session, deletions.PROJECT, len(deleted))
    for start in range(0, len(deleted), BATCH):
        gone = ProjectTask.id.in_(deleted[start : start + BATCH])
        session.execute(update(ProjectTask).where(gone).values(is_deleted=True))
        fresh = (
            Entry.stage == Stage.FRESH,
            Entry.tile_id.in_(select(ProjectTask.tile_id).where(gone)),
        )
        session.execute(update(Entry).where(*fresh).values(stage=Stage.UNREADABLE))


def _store(served: Served, session: Session, page: Sequence[StudioTask]) -> None:
    stored = select(ProjectTask).where(ProjectTask.id.in_([found.id for found in page]))
    tasks = {task.id: task for task in session.scalars(stored)}
    changed = [
        found.id
        for found in page
        if (task := tasks.get(found.id)) is None or task.changed_at != found.updated_at.isoformat()
        # A known task may have lost its last annotation.
        if found.total_annotations or found.cancelled_annotations or (task and task.has_history)
    ]
    submissions = served.remote.submissions(changed)
    for found in page:
        links = served.config.links(found.data)
        if (task := tasks.get(found.id)) is None:
            task = ProjectTask(id=found.id, shuffle=_shuffle(served, found.id, links[-1]))
            task.inherited = found.is_labeled and served.project.own_settings is None
            session.add(task)
        elif task.is_deleted:  # Label Studio has been restored from a backup.
            task.is_deleted, task.ranking = False, None
            queries.mark_stale(session, Staleness.URGENT, Entry.tile_id == task.tile_id)
        if task.tile_id is None and links != task.links:
            task.links, task.problem, task.retry_at = links, None, None
        elif list(map(_unsigned, links)) != list(map(_unsigned, task.links)):
            task.links, task.ranking, task.retry_at = links, None, datetime.now(UTC)
        if found.total_annotations < (task.annotations or 0):
            task.inherited = False
        task.changed_at, task.annotations = found.updated_at.isoformat(), found.total_annotations
        task.overlap, task.is_open = found.overlap, not found.is_labeled
        if found.id in submissions:
            task.pulled, task.has_history = to_jsonable_python(submissions[found.id]), True


def _unsigned(link: str) -> tuple[str, str]:
    return link.partition("?")[0], file_name(link).name


def _shuffle(served: Served, task: int, link: str) -> int:
    scene = parent_scene(file_name(link).stem) or task
    return zlib.crc32(f"{served.family}{scene}".encode()) >> 1
