"""Ranking the pool by the live model, and finding the labels that it contradicts."""

import time

from sqlalchemy import select, update
from sqlalchemy.orm import Session, joinedload

from campaign import facts
from campaign.schema import Entry, Label, Version
from campaign.states import Doubt, Promotion, Role, Source, Stage, Staleness
from ml_backend.learner import Model
from ml_backend.selection import mean_entropy
from quality_plugins.masks.doubt import contradicts
from sync.loop import SYNC_LOCK, TRAINING_LOCK, Loop
from sync.tiles import read_tiles

CHUNK = 64
SHORTEST_TURN = 30  # Seconds.


def rescore(loop: Loop) -> bool:
    """Score for about as long as a training takes, then have queues served from the new ranking.

    Tiles that were scored longest ago come first, and the next call goes on with the rest. Says
    whether there was anything to do.
    """
    deadline = time.monotonic() + max(60 * loop.settings.training.minutes, SHORTEST_TURN)
    with loop.campaign.lock(TRAINING_LOCK), loop.campaign.session() as session:
        version = session.get(Version, facts.LIVE_VERSION.get(session))
        if version is None:
            return False
        ranking = facts.RANKING.get(session)
        worked = facts.SERVED_RANKING.get(session) != ranking
        # Only a model that validation has vouched for may question people's labels.
        for stage in [Stage.FRESH] + [Stage.SETTLED] * (version.promotion == Promotion.PASSED):
            while time.monotonic() < deadline and (
                chunk := _unscored(loop, session, stage, ranking)
            ):
                _score(loop, session, loop.model(version.id), chunk, ranking)
                worked = True
            if worked:
                facts.SERVED_RANKING.set(session, ranking)
                session.commit()
    return worked


def _unscored(loop: Loop, session: Session, stage: Stage, ranking: int) -> list[Entry]:
    return list(
        session.scalars(
            select(Entry)
            .where(Entry.question == loop.kind.learned.name, Entry.role == Role.WORK)
            .where(Entry.stage == stage, Entry.ranking < ranking)
            .options(joinedload(Entry.tile), joinedload(Entry.label).undefer(Label.value))
            .order_by(Entry.ranking, Entry.priority.desc())
            .limit(CHUNK)
        )
    )


def _score(loop: Loop, session: Session, model: Model, chunk: list[Entry], ranking: int) -> None:
    # A tile that cannot be read sinks to the bottom; dispatch reports it if it is ever picked.
    priorities = {entry.id: 0.0 for entry in chunk}
    contradicted = []
    for entry, pixels, _ in read_tiles(loop.campaign, chunk, []):
        probability = model.probability(pixels)
        priorities[entry.id] = mean_entropy(probability)
        label = entry.label
        if label and label.source == Source.MERGED and contradicts(label.value, probability):
            contradicted.append(entry.id)
    with loop.campaign.lock(SYNC_LOCK):
        for entry in chunk:
            entry.priority, entry.ranking = priorities[entry.id], ranking
        flag = update(Entry).values(doubt=Doubt.CONTRADICTED, staleness=Staleness.URGENT)
        session.execute(flag.where(Entry.id.in_(contradicted)))
        session.commit()
