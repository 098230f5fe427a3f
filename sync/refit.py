"""Refitting the annotator parameters that new answers are merged against."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import case, exists, func, select, type_coerce, update
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.columns import Array, Bytes
from campaign.schema import Annotator, Answer, Assignment, Entry, Label
from campaign.states import Outcome, Role, Source, Staleness
from quality_plugins.masks.protocol import MaskTile
from sync.loop import SYNC_LOCK, Loop

# Every label is merged again. Waiting for this much growth keeps the cost per answer constant.
GROWTH = 1.2
FEWEST_NEW = 10
READ_AT_ONCE = 100  # Entries.
MARKED_AT_ONCE = 10_000
PAUSE = 0.06  # Seconds, since whoever waits for a file's lock looks at it every 0.05.

_IS_ANSWERED = exists().where(Answer.entry_id == Entry.id)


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
            question: {shape.method: shape.fit(_tiles(session, _fitted(loop, session, question)))}
            for question, shape in loop.shapes.items()
        }
    with campaign.lock(SYNC_LOCK), campaign.session() as session:
        if facts.PROJECT.get(session).legends != legends:
            return False  # The project's config has gained a class meanwhile.
        for name, snapshot in snapshots.items():
            facts.snapshot(name).set(session, snapshot)
        if basis["quality"] != last_basis.get("quality"):
            session.execute(update(Annotator).values(needs_scoring=True))
        last_entry = session.scalar(select(func.max(Entry.id))) or 0
    for first in range(0, last_entry + 1, MARKED_AT_ONCE):
        time.sleep(PAUSE if first else 0)
        with campaign.lock(SYNC_LOCK), campaign.session() as session:
            some = Entry.id.between(first, first + MARKED_AT_ONCE - 1)
            queries.mark_stale(session, Staleness.BACKLOG, some, _IS_ANSWERED)
    with campaign.lock(SYNC_LOCK), campaign.session() as session:
        # Last, so that a refit that is killed is done again.
        if facts.PROJECT.get(session).legends == legends:
            facts.FITTED_ON.set(session, (newest, basis))
    return True


def _basis(loop: Loop, session: Session) -> dict[str, Any]:
    """What labels depend on beside the answers."""
    paused = session.scalars(select(Annotator.id).where(Annotator.paused))
    return {"paused": sorted(paused), "quality": loop.settings.quality.model_dump()}


def _fitted(loop: Loop, session: Session, question: str) -> list[int]:
    """Every answered entry. Where those are too many: gold, and each person's latest."""
    most = loop.shapes[question].fitted_tiles
    answered = select(Entry.id).where(Entry.question == question, _IS_ANSWERED)
    if len(chosen := set(session.scalars(answered.limit(most + 1)))) <= most:
        return sorted(chosen)
    chosen = set(session.scalars(answered.where(Entry.role == Role.GOLD)))
    votes = (
        select(Answer.entry_id)
        .where(Answer.counts, Answer.outcome == Outcome.ANSWERED)
        .where(exists().where(Entry.id == Answer.entry_id, Entry.question == question))
    )
    people = session.scalars(select(Annotator.id).where(~Annotator.paused)).all()
    for person in people:
        latest = votes.where(Answer.annotator_id == person).order_by(Answer.id.desc())
        chosen.update(session.scalars(latest.limit(1 + most // len(people))))
    return sorted(chosen)


def _tiles(session: Session, entries: Sequence[int]) -> Iterator[MaskTile]:
    """A tile's masks are unpacked only when it is its turn."""
    truths = select(Label.entry_id, Label.answer_ids, type_coerce(Label.value, Bytes).label("mask"))
    shown = case((Assignment.shown, type_coerce(Assignment.proposal, Bytes)))
    votes = (
        select(Answer.entry_id, Answer.id, Answer.annotator_id)
        .add_columns(type_coerce(Answer.value, Bytes).label("mask"), shown.label("prelabel"))
        .join(Answer.annotator)
        .join(Answer.assignment)
        .where(Answer.counts, Answer.value.is_not(None), ~Annotator.paused)
        .order_by(Answer.entry_id, Answer.annotator_id)
    )
    for batch in queries.batches(entries, READ_AT_ONCE):
        known = truths.where(Label.entry_id.in_(batch), Label.source != Source.MERGED)
        labels = {label.entry_id: label for label in session.execute(known)}
        rows = session.execute(votes.where(Answer.entry_id.in_(batch))).all()
        for entry, theirs in groupby(rows, lambda row: row.entry_id):
            label = labels.get(entry)
            others = {
                str(a.annotator_id): a for a in theirs if not (label and a.id in label.answer_ids)
            }
            if others:
                yield MaskTile(
                    {name: Array.unpack(a.mask) for name, a in others.items()},
                    prelabels={
                        n: Array.unpack(a.prelabel) for n, a in others.items() if a.prelabel
                    },
                    truth=Array.unpack(label.mask) if label else None,
                )
