"""Ranking the pool by the live model, and finding the labels that it contradicts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import cycle, islice, tee
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, UnaryExpression, func, select, update
from sqlalchemy.orm import Session, joinedload
from sqlalchemy.orm.interfaces import ORMOption

from campaign import facts, queries
from campaign.schema import Entry, Label, Version
from campaign.states import Doubt, Promotion, Role, Source, Stage, Staleness
from ml_backend.learner import Model
from ml_backend.selection.strategy import Candidate
from quality_plugins.masks.doubt import contradicts
from sync.loop import SYNC_LOCK, TRAINING_LOCK, Loop
from sync.sharing import Arrays, Chunk, Job, shared
from sync.tiles import predict_tiles

CHUNK = 32
QUESTIONED = Source.MERGED, Source.TRIAGE
LONGEST_UNSCORED_FIRST = (Entry.ranking.asc(), Entry.priority.desc())


class Scoring(Job, frozen=True):
    """Gives the ids, difficulties and signatures of those of a chunk's entries that can be read."""

    version: int

    def do(self, loop: Loop, chunk: Chunk) -> Arrays:
        load, files = loop.kind.learner.load, filter(Path.exists, loop.committee.values())
        # A committee is trained with each version. Until its first, the model stands in for it.
        members = [_member(load, path, path.stat().st_mtime_ns) for path in files]
        models = members or [loop.model(self.version)]
        found = [
            (entry.id, loop.strategy.difficulty(predictions), predictions[0].signature)
            for entry, predictions in predict_tiles(loop, _entries(loop, chunk), models)
        ]
        return [np.array([row[column] for row in found]) for column in range(3)]


class Questioning(Job, frozen=True):
    """Gives the ids of those whose label the model contradicts."""

    version: int

    def do(self, loop: Loop, chunk: Chunk) -> Arrays:
        merged = {
            entry: entry.label.value
            for entry in _entries(loop, chunk, joinedload(Entry.label).undefer(Label.value))
            if entry.stage == Stage.SETTLED and entry.label and entry.label.source in QUESTIONED
        }
        contradicted = [
            entry.id
            for entry, (prediction,) in predict_tiles(loop, merged, [loop.model(self.version)])
            if contradicts(merged[entry], 1 - prediction.probability[0])
        ]
        return [np.array(contradicted, int)]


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
            loop.kind.rules_of(loop.kind.learned.name).learned(loop, session, version.id, ranking)
        facts.SERVED_RANKING.set(session, ranking)
        session.commit()
        # Only a model that validation has vouched for may question people's labels.
        if is_new and version.promotion == Promotion.PASSED and loop.kind.draws:
            _question_labels(loop, session, version, ranking)
    return True


def _has_run_out(loop: Loop, session: Session, ranking: int) -> bool:
    fresh = select(Entry.id).where(*_work(loop, Stage.FRESH))
    if facts.ENDED.get(session) or not session.scalar(
        fresh.where(Entry.ranking < ranking).limit(1)
    ):
        return False
    needed = queries.count_outstanding(session) + loop.settings.queues.depth
    ranked = fresh.where(Entry.ranking == ranking).limit(needed).subquery()
    return (session.scalar(select(func.count()).select_from(ranked)) or 0) < needed


def _rank(loop: Loop, session: Session, version: Version, ranking: int) -> None:
    """Half of the time goes on the last ranking's best, and half on what it has not seen."""
    orders = queries.MOST_USEFUL_FIRST, LONGEST_UNSCORED_FIRST
    chunks = _unscored(loop, session, Stage.FRESH, ranking, *orders)
    candidates: dict[int, Candidate] = {}
    rows: dict[int, dict[str, float]] = {}
    for chunk, (ids, *found) in _in_time(loop, Scoring(version=version.id), chunks):
        # A tile that cannot be read sinks to the bottom; dispatch reports it if it is ever picked.
        rows |= {number: {"priority": 0.0} for number in chunk}
        for number, difficulty, signature in zip(ids.tolist(), *found, strict=True):
            candidates[number] = Candidate(float(difficulty), signature)
    priorities = loop.strategy.priorities(list(candidates.values()), loop.rng)
    for (number, candidate), priority in zip(candidates.items(), priorities, strict=True):
        rows[number] = {"priority": priority, "difficulty": candidate.difficulty}
    with loop.campaign.lock(SYNC_LOCK):
        session.execute(update(Entry), [{"id": n, "ranking": ranking, **rows[n]} for n in rows])
        session.commit()


def _question_labels(loop: Loop, session: Session, version: Version, ranking: int) -> None:
    chunks = _unscored(loop, session, Stage.SETTLED, ranking, LONGEST_UNSCORED_FIRST)
    for chunk, (contradicted,) in _in_time(loop, Questioning(version=version.id), chunks):
        with loop.campaign.lock(SYNC_LOCK):
            session.execute(update(Entry).values(ranking=ranking).where(Entry.id.in_(chunk)))
            flag = update(Entry).values(
                doubt=Doubt.CONTRADICTED, is_reopened=True, staleness=Staleness.URGENT
            )
            session.execute(flag.where(Entry.id.in_(contradicted.tolist())))
            session.commit()


def _in_time(loop: Loop, job: Job, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Arrays]]:
    """Chunks with their results, until time is up."""
    deadline = monotonic() + 60 * loop.settings.selection.minutes
    ours, theirs = tee(chunks)
    with closing(shared(loop, job, theirs)) as results:
        for pair in zip(ours, results, strict=True):
            yield pair
            if monotonic() >= deadline:
                return


def _unscored(
    loop: Loop,
    session: Session,
    stage: Stage,
    ranking: int,
    *orders: tuple[UnaryExpression[Any], ...],
) -> Iterator[Chunk]:
    """The entries that `ranking` lacks, with a chunk from each order in turn."""
    unscored = select(Entry.id).where(*_work(loop, stage), Entry.ranking < ranking)
    seen: set[int] = set()

    def unseen(order: tuple[UnaryExpression[Any], ...]) -> Iterator[int]:
        while True:  # Each page is twice what was seen, so that all of them take linear time.
            size = 2 * (len(seen) + CHUNK)
            page = session.scalars(unscored.order_by(*order).limit(size)).all()
            yield from (entry for entry in page if entry not in seen)
            if len(page) < size:
                return

    for entries in cycle(map(unseen, orders)):
        chunk = []
        for entry in islice(entries, CHUNK):
            seen.add(entry)
            chunk.append(entry)
        if not chunk:
            return
        yield chunk


def _entries(loop: Loop, chunk: Chunk, *options: ORMOption) -> Sequence[Entry]:
    with loop.campaign.session() as session:
        entries = select(Entry).where(Entry.id.in_(chunk))
        return session.scalars(entries.options(joinedload(Entry.tile), *options)).all()


@lru_cache(maxsize=8)
def _member(load: Callable[[Path], Model], path: Path, written_at: int) -> Model:
    return load(path)


def _work(loop: Loop, stage: Stage) -> tuple[ColumnElement[bool], ...]:
    return Entry.question == loop.kind.learned.name, Entry.role == Role.WORK, Entry.stage == stage
