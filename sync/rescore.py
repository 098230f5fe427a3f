"""Ranking the pool by the live model, and finding the labels that it contradicts."""

from collections.abc import Iterator
from itertools import cycle
from time import monotonic
from typing import Any

from sqlalchemy import ColumnElement, UnaryExpression, func, select, update
from sqlalchemy.orm import Session, joinedload

from campaign import facts, queries
from campaign.schema import Entry, Label, Version
from campaign.states import Doubt, Promotion, Role, Source, Stage, Staleness
from ml_backend.learner import Model
from ml_backend.selection.strategy import Candidate
from quality_plugins.masks.doubt import contradicts
from sync.chips.proposals import propose_by
from sync.loop import SYNC_LOCK, TRAINING_LOCK, Loop
from sync.tiles import predict_tiles

CHUNK = 32
QUESTIONED = Source.MERGED, Source.TRIAGE
LONGEST_UNSCORED_FIRST = (Entry.ranking.asc(), Entry.priority.desc())


def rescore(loop: Loop) -> bool:
    """Rank as much of the pool as the time allows, and say whether there was anything to do.

    That is once for each version that goes live, and again whenever what is ranked runs out.
    """
    with loop.campaign.lock(TRAINING_LOCK), loop.campaign.session() as session:
        version = session.get(Version, facts.LIVE_VERSION.get(session))
        if version is None:
            return False
        ranking = facts.RANKING.get(session)
        is_new = facts.SERVED_RANKING.get(session) != ranking
        if not (is_new or _has_run_out(loop, session, ranking)):
            return False
        if not facts.ENDED.get(session):
            _rank(loop, session, version, ranking)
            if loop.kind.verifies:
                propose_by(loop, session, loop.model(version.id), ranking)
        facts.SERVED_RANKING.set(session, ranking)
        session.commit()
        # Only a model that validation has vouched for may question people's labels.
        if is_new and version.promotion == Promotion.PASSED and loop.kind.draws:
            _question_labels(loop, session, loop.model(version.id), ranking)
    return True


def _has_run_out(loop: Loop, session: Session, ranking: int) -> bool:
    fresh = select(Entry.id).where(*_work(loop, Stage.FRESH))
    if facts.ENDED.get(session) or not session.scalar(
        fresh.where(Entry.ranking < ranking).limit(1)
    ):
        return False
    needed = len(queries.outstanding(session)) + loop.settings.queues.depth
    ranked = fresh.where(Entry.ranking == ranking).limit(needed).subquery()
    return (session.scalar(select(func.count()).select_from(ranked)) or 0) < needed


def _rank(loop: Loop, session: Session, version: Version, ranking: int) -> None:
    """Half of the time goes on the last ranking's best, and half on what it has not seen."""
    members = loop.committee.values()
    # A committee is trained with each version. Until its first, the model stands in for it.
    models = [loop.kind.learner.load(p) for p in members if p.exists()] or [loop.model(version.id)]
    orders = queries.MOST_USEFUL_FIRST, LONGEST_UNSCORED_FIRST
    candidates: dict[int, Candidate] = {}
    rows: dict[int, dict[str, float]] = {}
    for chunk in _in_time(loop, session, Stage.FRESH, ranking, *orders):
        # A tile that cannot be read sinks to the bottom; dispatch reports it if it is ever picked.
        rows |= {entry.id: {"priority": 0.0} for entry in chunk}
        for entry, predictions in predict_tiles(loop, chunk, models):
            difficulty = loop.strategy.difficulty(predictions)
            candidates[entry.id] = Candidate(difficulty, predictions[0].signature)
    priorities = loop.strategy.priorities(list(candidates.values()), loop.rng)
    for (number, candidate), priority in zip(candidates.items(), priorities, strict=True):
        rows[number] = {"priority": priority, "difficulty": candidate.difficulty}
    with loop.campaign.lock(SYNC_LOCK):
        session.execute(update(Entry), [{"id": n, "ranking": ranking, **rows[n]} for n in rows])
        session.commit()


def _question_labels(loop: Loop, session: Session, model: Model, ranking: int) -> None:
    for chunk in _in_time(loop, session, Stage.SETTLED, ranking, LONGEST_UNSCORED_FIRST):
        merged = {e: e.label.value for e in chunk if e.label and e.label.source in QUESTIONED}
        contradicted = [
            entry.id
            for entry, (prediction,) in predict_tiles(loop, merged, [model])
            if contradicts(merged[entry], 1 - prediction.probability[0])
        ]
        with loop.campaign.lock(SYNC_LOCK):
            for entry in chunk:
                entry.ranking = ranking
            flag = update(Entry).values(
                doubt=Doubt.CONTRADICTED, is_reopened=True, staleness=Staleness.URGENT
            )
            session.execute(flag.where(Entry.id.in_(contradicted)))
            session.commit()


def _in_time(
    loop: Loop,
    session: Session,
    stage: Stage,
    ranking: int,
    *orders: tuple[UnaryExpression[Any], ...],
) -> Iterator[list[Entry]]:
    """Chunks of the entries that `ranking` lacks, from each order in turn, until time is up."""
    deadline = monotonic() + 60 * loop.settings.selection.minutes
    unscored = select(Entry.id).where(*_work(loop, stage), Entry.ranking < ranking)
    seen: set[int] = set()
    for order in cycle(orders):
        first = session.scalars(unscored.order_by(*order).limit(len(seen) + CHUNK))
        if not (ids := [entry for entry in first if entry not in seen][:CHUNK]):
            return
        seen.update(ids)
        loaded = joinedload(Entry.tile), joinedload(Entry.label).undefer(Label.value)
        yield list(session.scalars(select(Entry).where(Entry.id.in_(ids)).options(*loaded)))
        if monotonic() >= deadline:
            return


def _work(loop: Loop, stage: Stage) -> tuple[ColumnElement[bool], ...]:
    return Entry.question == loop.kind.learned.name, Entry.role == Role.WORK, Entry.stage == stage
