"""Keeping a project's predictions current: their scores are its order, their results pre-labels."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus
from time import monotonic

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from campaign import facts
from campaign.project import Edition, Tie
from campaign.schema import ProjectTask, Request, Version
from campaign.states import Role
from label_configs.results import Result
from sync.attached import order
from sync.attached.mirror import BATCH, forget
from sync.attached.prelabels import Prelabels, is_shown
from sync.attached.projects import Served
from sync.channels.studio import RefusedError
from sync.channels.team_project import Prediction
from sync.prelabels import is_withheld
from sync.tiles import read_tiles

CHUNK = 50

log = logging.getLogger(__name__)


def note_requests(session: Session) -> None:
    """Take over what the backend has answered, and what it has left to be pushed."""
    # By their ids: on a database server, a lower id may be committed after a higher one.
    ids = session.scalars(select(Request.id).order_by(Request.id)).all()
    for start in range(0, len(ids), BATCH):
        _note(session, Request.id.in_(ids[start : start + BATCH]))
    session.commit()


def _note(session: Session, is_read: ColumnElement[bool]) -> None:
    for ranking in session.scalars(select(Request.ranking).where(is_read).distinct()).all():
        asked = select(Request.task).where(is_read, Request.ranking == ranking)
        tasks = update(ProjectTask).where(ProjectTask.id.in_(asked))
        if ranking is None:
            session.execute(tasks.values(is_wanted=True))
        else:
            session.execute(
                tasks.where(order.is_unplaced(ranking)).values(ranking=ranking, place=None)
            )
    session.execute(delete(Request).where(is_read))


def publish(served: Served, session: Session, version_in_use: str, deadline: float) -> bool:
    """The front of the order first, and only then the switch to it. Says whether tasks wait."""
    edition = _latest_edition(served, session)
    name = served.version_name(edition.ranking)

    def rows(*which: ColumnElement[bool]) -> Sequence[order.Row]:
        return session.execute(order.tasks(served.loop, *which).limit(CHUNK)).all()

    if served.project.tie == Tie.ATTACHED:
        is_not_first = order.is_unplaced(edition.ranking) | (ProjectTask.place > 0)
        again = [(row, 0) for row in rows(order.wants_another(), is_not_first)]
        following = order.next_in_order(served.loop, session, edition.ranking)
        _put(served, session, edition, again + following)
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
    found = _send(served, served.version_name(edition.ranking), predictions)
    for (task, _), place in placed:
        task.ranking, task.place, task.is_wanted = edition.ranking, place, False
    forget(session, [task.id for (task, _), _ in placed if task.id not in found])
    session.commit()


def _send(served: Served, version: str, predictions: Sequence[Prediction]) -> set[int]:
    """A pre-label that Label Studio refuses is left blank, so that it holds up no other."""
    try:
        return served.remote.publish(served.family, version, predictions)
    except RefusedError as error:
        if error.status != HTTPStatus.BAD_REQUEST or not any(p.result for p in predictions):
            raise
        if len(predictions) > 1:
            return {task for each in predictions for task in _send(served, version, [each])}
        log.warning("Task %d gets no pre-label: %s", predictions[0].task, error)
        return _send(served, version, [replace(predictions[0], result=[])])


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
