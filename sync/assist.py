"""Which picture a click was on, and which pictures to embed before anyone clicks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy import select

from campaign import facts, queries
from campaign.schema import ProjectTask, Queue, Tile
from imagery.render import Rgb
from label_configs.question import Outline
from label_configs.results import Result
from ml_backend.assist import Outliner, View
from sync.attached import order
from sync.attached.projects import Served
from sync.loop import Loop
from sync.tiles import assigned, shown

AHEAD = 3  # Tasks of each person.


def outline_in_queue(outliner: Outliner, loop: Loop, key: str, prompts: object) -> Result:
    with loop.campaign.session() as session:
        entry = assigned(session, key)
    question = entry and loop.kind.question(entry.question)
    if not (entry and isinstance(question, Outline) and (prompt := question.prompt(prompts))):
        return []
    return outliner.outline(_tile_view(loop, entry.tile, prompt.date), prompt)


def outline_in_project(
    outliner: Outliner, served: Served, links: Sequence[str], prompts: object
) -> Result:
    question = served.loop.kind.learned
    if not (isinstance(question, Outline) and (prompt := question.prompt(prompts))):
        return []
    return outliner.outline(_task_view(served, links, prompt.date), prompt)


def is_used(home: Loop, projects: Sequence[Served]) -> bool:
    """Whether anyone has a smart tool to click with."""
    with home.campaign.session() as session:
        in_queues = _is_assisted(home) and queries.has_imagery(session)
    return in_queues or any(project.config.has_smart_tools for project in projects)


def next_in_queues(loop: Loop) -> Iterator[View]:
    """The first tasks of those who are at work: all their last dates, and then the earlier."""
    if not _is_assisted(loop):
        return
    since = datetime.now(UTC) - timedelta(minutes=loop.settings.queues.idle_minutes)
    with loop.campaign.session() as session:
        at_work = select(Queue.id).filter_by(question=loop.kind.learned.name)
        at_work = at_work.where(Queue.last_active > since)
        active, places = set(session.scalars(at_work)), Counter[int]()
        tiles = []
        for assignment in queries.outstanding(session):
            places[assignment.queue_id] += 1
            if assignment.queue_id in active and places[assignment.queue_id] <= AHEAD:
                tiles.append((places[assignment.queue_id], assignment.entry.tile))
    tiles.sort(key=lambda placed: placed[0])
    for back in (1, 2):
        for _, tile in tiles:
            if (date := len(tile.scene.dates) - back) >= 0:
                yield _tile_view(loop, tile, date)


def next_in_project(served: Served) -> Iterator[View]:
    if not served.config.has_smart_tools:
        return
    with served.loop.campaign.session() as session:
        count = AHEAD * (1 + len(order.scored_people(session)))
        is_unplaced = order.is_unplaced(facts.EDITION.get(session).ranking)
        # Where Terraloop does not set the order, it is most often that of the ids.
        first = order.tasks(served.loop, ProjectTask.is_open).order_by(
            is_unplaced, ProjectTask.place, ProjectTask.id
        )
        tasks = session.scalars(first.limit(count)).all()
    for task in tasks:
        yield from (_task_view(served, task.links, date) for date in range(len(task.links)))


def _is_assisted(loop: Loop) -> bool:
    return loop.kind.form(loop.kind.learned.name).assisted


def _tile_view(loop: Loop, tile: Tile, date: int) -> View:
    return View(f"tile {tile.id} {date}", partial(shown, loop, tile, date))


def _task_view(served: Served, links: Sequence[str], date: int) -> View:
    def load() -> Rgb:
        return served.images.open(links).dates[date]

    return View(f"project {served.project.id} {date} {links}", load)
