"""Which tiles are kept from training: validation, gold, and whatever overlaps them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, contains_eager, joinedload

from campaign import queries
from campaign.schema import Entry, ProjectTask, Tile
from campaign.states import Role
from imagery.outlines import Ground
from label_configs.question import Question
from sync.loop import Loop

MOST_VALIDATION = 64
MOST_GOLD = 200
GOLD_WITH_CHANGE = 2 / 3  # An empty tile cannot tell a careful person from one who draws nothing.


def room(loop: Loop, session: Session, role: Role) -> int:
    """How many more tiles may become gold, or validation."""
    shares = loop.settings.imagery
    share, most = {
        Role.GOLD: (shares.gold_share, MOST_GOLD),
        Role.VALIDATION: (shares.validation_share, MOST_VALIDATION),
    }[role]
    enough = math.ceil(most / share) + 1 if share else 0
    entries = select(Entry.id).where(Entry.question == loop.kind.learned.name)
    pool = queries.count_up_to(session, entries.where(Entry.role.in_(list(Role))), enough)
    if role == Role.GOLD:  # A project's tasks count before they are fetched.
        pool = max(pool, queries.count_up_to(session, select(ProjectTask.id), enough))
    taken = queries.count_up_to(session, entries.where(Entry.role == role), most)
    return max(0, min(int(share * pool), most) - taken)


def draw_validation(
    groupings: Sequence[Sequence[Hashable]], wanted: int, rng: np.random.Generator
) -> list[int]:
    """Indices of about `wanted` tiles, in whole groups drawn at random.

    Neighbours look alike, so a model would be flattered by single tiles. `groupings` gives each
    tile's group, from the coarsest grouping to the finest; the first whose groups fit is used.
    """
    for keys in (*groupings, range(len(groupings[0]))):
        members = defaultdict(list)
        for index, key in enumerate(keys):
            members[key].append(index)
        groups = list(members.values())
        if all(len(group) <= wanted / 2 for group in groups):
            break
    chosen: list[int] = []
    for group in rng.permutation(len(groups)):
        if len(chosen) + len(groups[group]) / 2 < wanted:
            chosen += groups[group]
    return chosen


def draw_gold(has_change: Sequence[bool], wanted: int, rng: np.random.Generator) -> list[int]:
    """Indices of up to `wanted` tiles, stratified by whether they hold change."""
    changed, empty = (rng.permutation(np.flatnonzero(np.equal(has_change, x))) for x in (1, 0))
    with_change = changed[: max(math.ceil(wanted * GOLD_WITH_CHANGE), wanted - len(empty))]
    return [*with_change.tolist(), *empty[: wanted - len(with_change)].tolist()]


def labelled(session: Session, question: Question, role: Role) -> list[Entry]:
    return _with_labels(session, Entry.question == question.name, Entry.role == role)


def trainable(session: Session, question: Question) -> list[Entry]:
    """Labelled work that shares no ground with a gold or validation tile."""
    return list(_clear_of_held_out(session, question, labelled(session, question, Role.WORK)))


def trainable_among(session: Session, question: Question, ids: Sequence[int]) -> Iterator[Entry]:
    """In that order, and read only as far as they are asked for."""

    def work() -> Iterator[Entry]:
        for batch in queries.batches(ids):
            found = {entry.id: entry for entry in _with_labels(session, Entry.id.in_(batch))}
            yield from (found[n] for n in batch if n in found and found[n].role == Role.WORK)

    return _clear_of_held_out(session, question, work())


def _with_labels(session: Session, *which: ColumnElement[bool]) -> list[Entry]:
    entries = select(Entry).join(Entry.label).where(*which).order_by(Entry.id)
    return list(
        session.scalars(entries.options(contains_eager(Entry.label), joinedload(Entry.tile)))
    )


def _clear_of_held_out(
    session: Session, question: Question, work: Iterable[Entry]
) -> Iterator[Entry]:
    held_out = session.scalars(
        select(Tile.outline)
        .join(Entry)
        .where(Entry.question == question.name, Entry.role.in_([Role.GOLD, Role.VALIDATION]))
    )
    reserved = Ground([outline for outline in held_out if outline])
    return (e for e in work if not (e.tile.outline and reserved.overlaps(e.tile.outline)))
