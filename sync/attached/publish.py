"""Keeping a project's predictions current: their scores are its order, their results pre-labels."""

from collections.abc import Sequence
from time import monotonic

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from campaign import facts
from campaign.project import Edition, Tie
from campaign.schema import ProjectTask, Request, Version
from campaign.states import Role, Stage
from label_configs.results import Result
from sync.attached import order
from sync.attached.prelabels import Prelabels, is_shown
from sync.attached.projects import Served
from sync.channels.team_project import Prediction
from sync.prelabels import is_withheld
from sync.tiles import read_tiles

CHUNK = 50


def note_requests(session: Session) -> None:
    """Take over what the backend has answered, and what it has left to be pushed."""
    for request in session.scalars(select(Request).order_by(Request.id)).all():
        done = {"ranking": request.ranking, "place": None}
        task = update(ProjectTask).filter_by(id=request.task)
        if request.ranking is None:
            session.execute(task.values(is_wanted=True))
        else:
            session.execute(task.where(order.is_unplaced(request.ranking)).values(done))
        session.execute(delete(Request).filter_by(id=request.id))
    session.commit()


def publish(served: Served, session: Session, version_in_use: str, deadline: float) -> bool:
    """The front of the order first, and only then the switch to it. Says whether tasks wait."""
    edition = _latest_edition(served, session)
    name = served.version_name(edition.ranking)

    def rows(*which: ColumnElement[bool]) -> Sequence[order.Row]:
        return session.execute(order.tasks(served.loop, *which).limit(CHUNK)).all()

    if served.project.tie == Tie.ATTACHED:
        is_not_first = order.is_unplaced(edition.ranking) | (ProjectTask.place > 0)
        again = [(row, 0) for row in rows(order.wants_another(), is_not_first)]
        _put(
            served,
            session,
            edition,
            again + order.next_in_order(served.loop, session, edition.ranking),
        )
        # Label Studio refuses a version that no prediction has.
        if version_in_use != name and rows(ProjectTask.ranking == edition.ranking):
            served.remote.change({"model_version": name})
    if edition != facts.EDITION.get(session):
        facts.EDITION.set(session, edition)
        session.commit()
        Prelabels(served, edition.ranking).forget_others()

    is_wanted = ProjectTask.is_wanted & (edition.version > 0)
    is_outdated = ProjectTask.is_open & (ProjectTask.ranking != edition.ranking)
    for which in (is_wanted, is_outdated):
        while monotonic() < deadline and (chunk := rows(which)):
            kept = [
                (row, row[0].place if row[0].ranking == edition.ranking else None) for row in chunk
            ]
            _put(served, session, edition, kept)
    return bool(rows(is_wanted))


def _latest_edition(served: Served, session: Session) -> Edition:
    """A new version waits until it has ranked the pool."""
    ranking, last = facts.SERVED_RANKING.get(session), facts.EDITION.get(session)
    if ranking == last.ranking:
        return last
    version = session.get(Version, facts.LIVE_VERSION.get(session))
    if version is None or not ranking:
        return Edition(ranking=ranking)
    return Edition(
        ranking=ranking, version=version.id, withheld=is_withheld(version, served.loop.settings)
    )


def _put(
    served: Served,
    session: Session,
    edition: Edition,
    placed: Sequence[tuple[order.Row, int | None]],
) -> None:
    if not placed:
        return
    results = _results(served, edition, [row for row, _ in placed])
    predictions = [
        Prediction(task.id, results.get(task.id, []), order.score_of(place))
        for (task, _), place in placed
    ]
    found = served.remote.publish(served.family, served.version_name(edition.ranking), predictions)
    for (task, entry), place in placed:
        task.ranking, task.place, task.is_wanted = edition.ranking, place, False
        if task.id not in found:
            task.is_deleted = True
            if entry.stage == Stage.FRESH:
                entry.stage = Stage.UNREADABLE
    session.commit()


def _results(served: Served, edition: Edition, rows: Sequence[order.Row]) -> dict[int, Result]:
    """Those that are to be shown. The rest are drawn too, as a second opinion on a first answer."""
    if not edition.version:
        return {}
    prelabels = Prelabels(served, edition.ranking)
    tasks = {entry: task for task, entry in rows if entry.role != Role.VALIDATION}
    drawn = {entry: prelabels.stored(task.links) for entry, task in tasks.items()}
    for entry, pixels, _ in read_tiles(served.loop, [e for e in tasks if drawn[e] is None], []):
        drawn[entry] = prelabels.draw(
            served.loop.model(edition.version), tasks[entry].links, pixels
        )
    return {
        task.id: drawn[entry] or []
        for entry, task in tasks.items()
        if is_shown(served, edition, task.id, entry.role, order.is_again(task, entry))
    }
