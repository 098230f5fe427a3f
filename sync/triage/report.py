"""Where triage stands."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select

from campaign.schema import Label
from imagery.features import Feature
from ml_backend.relevance.assessment import FOLDS, Scores, Unseen, held_out, unseen_relevant
from ml_backend.relevance.classifier import UNSEEN, Floats, can_learn
from sync.errors import SyncError
from sync.kinds.kind import TRIAGE
from sync.loop import SYNC_LOCK, Loop
from sync.triage.gate import enrol
from sync.triage.pool import Tiles, tiles

MOST_UNSEEN = 20_000  # A random draw of this many stands for a larger pool.


@dataclass(frozen=True)
class TriageReport:
    seen: int
    relevant: int
    left: int
    classifier: str
    scores: Scores | None  # Cross-validated on the verdicts.
    relevant_unseen: Unseen | None


def report(loop: Loop) -> TriageReport:
    _make_ready(loop)
    classifier, unseen = loop.settings.triage.classifier, tiles(Label.entry_id.is_(None))
    with loop.campaign.session() as session:
        left = session.scalar(select(func.count()).select_from(unseen.subquery())) or 0
        drawn = unseen.order_by(func.random()).limit(MOST_UNSEEN)
        found = Tiles.read(session, tiles(Label.entry_id.is_not(None)), drawn)
    verdicts = found.verdicts
    is_seen = verdicts != UNSEEN
    counts = int(is_seen.sum()), int(np.count_nonzero(verdicts == 1)), left
    if not can_learn(verdicts, FOLDS):
        return TriageReport(*counts, classifier, None, None)
    chances = held_out(found.pool(), verdicts, classifier)
    scores = Scores.of(chances[is_seen] >= 0.5, verdicts[is_seen] == 1)
    stands_for = np.where(is_seen, 1, max(1, left / MOST_UNSEEN))
    return TriageReport(*counts, classifier, scores, unseen_relevant(chances, verdicts, stands_for))


def listed(loop: Loop) -> list[Feature]:
    """Every tile but the gold: the relevant first, then the unseen by their chance."""
    _make_ready(loop)
    with loop.campaign.session() as session:
        found = Tiles.read(session, tiles())
    if not found.rows:
        return []
    verdicts = found.verdicts
    chances: Floats = np.full(len(verdicts), np.nan)
    if can_learn(verdicts):
        chances = found.pool().chances(verdicts, loop.settings.triage.classifier)
    legend, clusters = loop.kind.question(TRIAGE).legend, found.clusters().numbers
    order = np.lexsort([-found.scores, -np.where(verdicts == UNSEEN, chances.clip(0), verdicts)])
    return [
        Feature.of_tile(
            rank,
            found.rows[n].name,
            found.rows[n].outline,
            score=found.rows[n].score,
            cluster=int(clusters[n]),
            verdict="" if verdicts[n] == UNSEEN else legend[verdicts[n]],
            chance=float(chances[n]) if verdicts[n] == UNSEEN else np.nan,
        )
        for rank, n in enumerate(order, 1)
    ]


def _make_ready(loop: Loop) -> None:
    if not loop.kind.asks(TRIAGE):
        raise SyncError("Triage is for change campaigns. Make one with `terraloop init --triage`.")
    if not loop.settings.triage.enabled:
        raise SyncError("Triage is off. Set triage.enabled in terraloop.toml, and restart `up`.")
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        enrol(loop, session)  # In case no sync has run since imagery was added.
