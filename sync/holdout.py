"""Which tiles are kept from training: validation, gold, and whatever overlaps them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session, contains_eager, joinedload

from campaign.schema import Entry, ProjectTask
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
    by_role = select(Entry.role, func.count()).where(Entry.question == loop.kind.learned.name)
    counts = dict(session.execute(by_role.group_by(Entry.role)).all())
    pool = sum(counts.values())
    if role == Role.GOLD:  # A project's tasks count before they are fetched.
        pool = max(pool, session.scalar(select(func.count(ProjectTask.id))) or 0)
    return max(0, min(int(share * pool), most) - counts.get(role, 0))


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
    return list(
        session.scalars(
            select(Entry)
            .join(Entry.label)
            .where(Entry.question == question.name, Entry.role == role)
            .options(contains_eager(Entry.label), joinedload(Entry.tile))
        )
    )


def trainable(session: Session, question: Question) -> list[Entry]:
    """Labelled work that shares no ground with a gold or validation tile."""
    held_out = session.scalars(
        select(Entry)
        .where(Entry.question == question.name, Entry.role.in_([Role.GOLD, Role.VALIDATION]))
        .options(joinedload(Entry.tile))
    )
    reserved = Ground([entry.tile.outline for entry in held_out if entry.tile.outline])
    work = labelled(session, question, Role.WORK)
    return [e for e in work if not (e.tile.outline and reserved.overlaps(e.tile.outline))]
