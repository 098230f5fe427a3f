"""Which tiles wait for a verdict, and what a verdict does to a tile's outline."""

import numpy as np
from sqlalchemy import ColumnElement, insert, literal, select, update
from sqlalchemy.orm import Session, aliased

from campaign import facts, queries
from campaign.schema import Entry, Label, Signature, Tile
from campaign.states import Role, Source, Stage, Staleness
from imagery.masks import NODATA, has_objects
from sync.kinds.kind import TRIAGE
from sync.loop import Loop
from sync.triage.order import seed


def enrol(loop: Loop, session: Session) -> None:
    """Bring the pool into line with the settings, if they or the imagery have changed."""
    settings = loop.settings.triage
    if facts.TRIAGED.get(session) == settings.model_dump():
        return
    outlines, verdicts = (Entry.question == name for name in (loop.kind.learned.name, TRIAGE))
    _move(session, Stage.HELD, Stage.FRESH, outlines | verdicts)
    if settings.enabled:
        # Validation is a random draw, and would not be if it were sifted.
        is_sifted = [Entry.role == Role.WORK] * settings.outline
        _move(session, Stage.FRESH, Stage.HELD, outlines, *is_sifted)
        _add_entries(session)
        _infer_verdicts(loop, session)
        for entry in session.scalars(
            select(Entry).where(verdicts, Entry.stage != Stage.FRESH)
        ).all():
            pass_on(loop, session, entry)
        seed(loop, session)
    else:
        _move(session, Stage.FRESH, Stage.HELD, verdicts)
    facts.TRIAGED.set(session, settings.model_dump())
    session.commit()


def pass_on(loop: Loop, session: Session, verdict: Entry) -> None:
    """A relevant tile goes on to be outlined. Any other is labelled as holding no change."""
    entry = _twin(session, verdict.tile_id, loop.kind.learned.name)
    is_by_triage = entry.label is not None and entry.label.source == Source.TRIAGE
    if entry.role != Role.WORK or not (entry.stage == Stage.HELD or is_by_triage):
        return
    if verdict.label and not (verdict.label.value.any() or entry.is_reopened):
        empty = np.zeros((entry.tile.height, entry.tile.width), np.uint8)
        queries.set_label(session, entry, empty, Source.TRIAGE, verdict.label.confidence)
        entry.stage = Stage.SETTLED
    else:
        settings = loop.settings.triage
        # Where nobody could tell at a glance, someone takes a closer look.
        is_judged = verdict.label is not None or verdict.stage in (Stage.SETTLED, Stage.STALLED)
        goes_on = not settings.enabled or (is_judged and settings.outline)
        entry.label, entry.stage = None, Stage.FRESH if goes_on else Stage.HELD


def infer_verdict(loop: Loop, session: Session, outline: Entry) -> None:
    """From one tile's label, if the tile is under triage."""
    if loop.settings.triage.enabled:
        _infer_verdicts(loop, session, Entry.id == outline.id)


def _move(session: Session, source: Stage, target: Stage, *which: ColumnElement[bool]) -> None:
    session.execute(update(Entry).where(Entry.stage == source, *which).values(stage=target))


def _add_entries(session: Session) -> None:
    asked = select(Entry.tile_id).where(Entry.question == TRIAGE)
    new = select(Signature.tile_id, literal(TRIAGE), Signature.score, literal(0.0))
    columns = ["tile_id", "question", "priority", "difficulty"]
    session.execute(insert(Entry).from_select(columns, new.where(Signature.tile_id.not_in(asked))))


def _infer_verdicts(loop: Loop, session: Session, *which: ColumnElement[bool]) -> None:
    """A tile that has its outline needs no look, and gold for one question is gold for both."""
    other = aliased(Entry)
    outlined = (
        select(Entry, other)
        .join(Label, Label.entry_id == Entry.id)
        .join(other, (other.tile_id == Entry.tile_id) & (other.question == TRIAGE))
        .where(Entry.question == loop.kind.learned.name, Label.source != Source.TRIAGE, *which)
        .where((other.stage == Stage.FRESH) | (Label.source == Source.GIVEN))
    )
    for entry, verdict in session.execute(outlined).all():
        assert entry.label is not None
        mask = entry.label.value
        if has_objects(mask) or NODATA not in mask:
            value = np.full((1, 1), has_objects(mask), np.uint8)
            queries.set_label(session, verdict, value, Source.GIVEN)
            verdict.stage, verdict.staleness = Stage.SETTLED, Staleness.URGENT
            verdict.role = Role.GOLD if entry.role == Role.GOLD else Role.WORK


def _twin(session: Session, tile: int, question: str) -> Entry:
    on_tile = select(Entry).join(Tile).where(Entry.tile_id == tile, Entry.question == question)
    return session.scalars(on_tile).one()
