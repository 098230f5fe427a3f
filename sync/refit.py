"""Refitting the annotator parameters that new answers are merged against."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Entry
from campaign.states import Source, Staleness
from quality_plugins.masks.protocol import MaskTile
from sync.aggregate import mask_tile
from sync.loop import SYNC_LOCK, Loop

# A refit reads every answer. Waiting for this much growth keeps its cost per answer constant.
GROWTH = 1.2
FEWEST_NEW = 10


def refit(loop: Loop, *, force: bool = False) -> bool:
    """Refit if it is due, and leave every label to be merged again. Says whether it was."""
    campaign = loop.campaign
    with campaign.session() as session:
        newest = session.scalar(select(func.max(Answer.id))) or 0
        basis, legends = _basis(loop, session), facts.PROJECT.get(session).legends
        last_newest, last_basis = facts.FITTED_ON.get(session)
        has_grown = newest >= max(last_newest * GROWTH, last_newest + FEWEST_NEW)
        if not (force or has_grown or (newest and basis != last_basis)):
            return False
        snapshots = {
            question: {shape.method: shape.fit(_tiles(session, question))}
            for question, shape in loop.shapes.items()
        }
    with campaign.lock(SYNC_LOCK), campaign.session() as session:
        if facts.PROJECT.get(session).legends != legends:
            return False  # The project's config has gained a class meanwhile.
        for name, snapshot in snapshots.items():
            facts.snapshot(name).set(session, snapshot)
        facts.FITTED_ON.set(session, (newest, basis))
        queries.mark_stale(session, Staleness.BACKLOG, _is_answered())
        session.execute(update(Annotator).values(needs_scoring=True))
    return True


def _basis(loop: Loop, session: Session) -> dict[str, Any]:
    """What labels depend on beside the answers."""
    paused = [person.id for person in queries.annotators(session) if person.paused]
    return {"paused": paused, **loop.settings.quality.model_dump()}


def _is_answered() -> ColumnElement[bool]:
    return Entry.id.in_(select(Answer.entry_id))


def _tiles(session: Session, question: str) -> Iterator[MaskTile]:
    answered = select(Entry.id).where(Entry.question == question, _is_answered())
    for entry_id in session.scalars(answered.order_by(Entry.id)).all():
        entry = session.get_one(Entry, entry_id)
        label = entry.label if entry.label and entry.label.source != Source.MERGED else None
        tile = mask_tile(
            [
                answer
                for answer in queries.counted_answers(session, entry)
                if not (answer.annotator.paused or (label and answer.id in label.answer_ids))
            ]
        )
        if tile.answers:
            yield replace(tile, truth=label.value if label else None)
