"""The order of triage: the seeds, then what the classifier finds likeliest, then the rest."""

import math
from enum import IntEnum

import numpy as np
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Entry, Label
from campaign.states import Role, Stage
from ml_backend.relevance.classifier import UNSEEN, can_learn
from ml_backend.relevance.series import seeds
from sync.kinds.kind import TRIAGE
from sync.loop import Loop
from sync.triage.pool import Tiles, tiles

FEWEST_NEW = 3  # Verdicts between fits: about what a refill of one queue takes.
GROWTH = 0.01
MOST_TILES = 4000  # Of each of the seen, the likeliest and a random draw, in one fit.


class Ranking(IntEnum):
    CHANGE_SCORE = 0
    CLASSIFIER = 1
    SEED = 2


def seed(loop: Loop, session: Session) -> None:
    found = Tiles.read(session, tiles())
    if not found.rows:
        return
    chosen = set(seeds(loop.settings.triage.series, found.scores, found.clusters()))
    rankings = (
        Ranking.SEED if n in chosen else Ranking.CHANGE_SCORE for n in range(len(found.rows))
    )
    places = zip(found.ids, rankings, found.scores.tolist(), strict=True)
    session.execute(update(Entry), [{"id": n, "ranking": r, "priority": p} for n, r, p in places])
    facts.TRIAGE_FIT.set(session, (0, 0))


def reorder(loop: Loop, session: Session) -> None:
    """Fit the classifier again, if enough verdicts are new."""
    if not (loop.settings.triage.enabled and _is_due(session)):
        return
    serial, fresh = facts.LABEL_SERIAL.get(session), tiles(Entry.stage == Stage.FRESH)
    # Drawn from the index alone, or every tile's signature would be read.
    drawn = (
        select(Entry.id)
        .filter_by(stage=Stage.FRESH, question=TRIAGE, role=Role.WORK)
        .order_by(func.random())
        .limit(MOST_TILES)
        .subquery()
    )
    found = Tiles.read(
        session,
        tiles(Label.entry_id.is_not(None)).order_by(Label.serial.desc()).limit(MOST_TILES),
        fresh.order_by(*queries.MOST_USEFUL_FIRST).limit(MOST_TILES),
        tiles().join(drawn, drawn.c.id == Entry.id),
    )
    verdicts = found.verdicts
    if can_learn(verdicts) and UNSEEN in verdicts:
        chances = found.pool().chances(verdicts, loop.settings.triage.classifier).tolist()
        ranked = [
            {"id": row.id, "ranking": max(row.ranking, Ranking.CLASSIFIER), "priority": chance}
            for row, chance in zip(found.rows, chances, strict=True)
            if row.choice is None
        ]
        session.execute(update(Entry), ranked)
    facts.TRIAGE_FIT.set(session, (serial, int(np.count_nonzero(verdicts != UNSEEN))))
    session.commit()


def _is_due(session: Session) -> bool:
    serial, known = facts.TRIAGE_FIT.get(session)
    enough = math.ceil(max(FEWEST_NEW, GROWTH * known))
    newer = queries.labelled_since(serial, Entry.question == TRIAGE)
    return queries.count_up_to(session, newer, enough) == enough
