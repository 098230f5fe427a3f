"""Training a new version when enough labels are new, and putting it live if validation allows."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts
from campaign.schema import Entry, Label, Version
from campaign.states import Promotion, Role, Stage
from imagery.errors import ImageryError
from imagery.scene import Layout
from ml_backend import validation
from ml_backend.learner import Model, Progress, quietly
from ml_backend.samples import Sample
from sync import holdout
from sync.errors import SyncError
from sync.loop import SYNC_LOCK, TRAINING_LOCK, Loop
from sync.tiles import read_samples

MOST_BYTES = 2 * 2**30  # Of imagery in one training. Warm starts carry the rest.

log = logging.getLogger(__name__)


def retrain(loop: Loop, *, force: bool = False, progress: Progress = quietly) -> Version | None:
    """Gives the new version, or None if none is due or there is no change to learn from yet."""
    campaign, question = loop.campaign, loop.kind.learned
    with campaign.lock(TRAINING_LOCK):
        with campaign.session() as session:
            if not (force or _is_due(loop, session)):
                return None
            serial = facts.LABEL_SERIAL.get(session)
            live = facts.LIVE_VERSION.get(session)
            learn = _samples(
                loop, session, _within_memory(loop, holdout.trainable(session, question))
            )
            judge = _samples(loop, session, holdout.labelled(session, question, Role.VALIDATION))
            number = (session.scalar(select(func.max(Version.id))) or 0) + 1
            if not any((sample.mask == 1).any() for sample in learn):
                facts.TRAINED_SERIAL.set(session, serial)
                return None

        start = campaign.model_path(live) if live else None
        seconds = 60 * loop.settings.training.minutes
        model = loop.kind.learner.train(learn, judge, seconds, start, progress)
        model.save(campaign.model_path(number))
        with campaign.session() as session:  # Read late: the admin may have promoted meanwhile.
            best = session.get(Version, facts.BEST_VERSION.get(session))
        promotion, f1, is_best = _judge(loop, model, best, judge)

        version = Version(
            id=number,
            trained_at=datetime.now(UTC),
            training_tiles=len(learn),
            validation_tiles=len(judge),
            f1=f1,
            promotion=promotion,
        )
        with campaign.lock(SYNC_LOCK), campaign.session() as session:
            session.add(version)
            facts.TRAINED_SERIAL.set(session, serial)
            if promotion != Promotion.WORSE:
                _go_live(session, number)
            if is_best:
                facts.BEST_VERSION.set(session, number)
        return version


def promote(loop: Loop, number: int) -> None:
    """Put a version live on the admin's word. Later ones must match it."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        if session.get(Version, number) is None:
            raise SyncError(f"There is no version {number}. `terraloop models` lists them.")
        loop.model(number)
        _go_live(session, number)
        facts.BEST_VERSION.set(session, number)


def _go_live(session: Session, number: int) -> None:
    facts.LIVE_VERSION.set(session, number)
    facts.RANKING.set(session, facts.RANKING.get(session) + 1)


def _is_due(loop: Loop, session: Session) -> bool:
    work = Entry.question == loop.kind.learned.name, Entry.role == Role.WORK
    newer = select(Label.entry_id).where(Label.serial > facts.TRAINED_SERIAL.get(session))
    new = session.scalar(select(func.count()).where(Entry.id.in_(newer), *work)) or 0
    if new >= loop.settings.training.retrain_every:
        return True
    # The last few labels of a campaign are not left waiting for a full batch.
    still_open = select(Entry.id).where(*work, Entry.stage == Stage.FRESH)
    return new > 0 and session.scalar(still_open.limit(1)) is None


def _within_memory(loop: Loop, entries: Sequence[Entry]) -> list[Entry]:
    """All of them or, if they would not fit, the newest labels and a random draw of the rest."""
    newest = sorted(entries, key=lambda entry: -entry.label.serial if entry.label else 0)
    first = 4 * loop.settings.training.retrain_every
    order = newest[:first] + [newest[first + i] for i in loop.rng.permutation(len(newest[first:]))]
    sizes = accumulate(
        e.tile.width * e.tile.height * Layout(*e.tile.scene.layout).pixel_bytes for e in order
    )
    return [entry for entry, total in zip(order, sizes, strict=True) if total <= MOST_BYTES]


def _samples(loop: Loop, session: Session, entries: Sequence[Entry]) -> list[Sample]:
    failures: list[ImageryError] = []
    samples = [sample for _, sample, _ in read_samples(loop.campaign, session, entries, failures)]
    for failure in failures:
        log.warning("Training goes on without a scene: %s", failure)
    return samples


def _judge(
    loop: Loop, candidate: Model, best: Version | None, samples: Sequence[Sample]
) -> tuple[Promotion, float | None, bool]:
    """The verdict, the candidate's F1, and whether it is now the best.

    Each is held to the best so far, not the last, so that small losses cannot add up.
    """
    if not validation.can_tell(samples):
        return Promotion.UNVALIDATED, None, best is None or best.promotion == Promotion.UNVALIDATED
    ours = validation.confusions(candidate, samples)
    f1 = validation.pooled_f1(ours)
    if best is None:
        return Promotion.PASSED, f1, True
    theirs = validation.confusions(loop.model(best.id), samples)
    if validation.is_worse(ours, theirs):
        return Promotion.WORSE, f1, False
    return Promotion.PASSED, f1, f1 >= validation.pooled_f1(theirs)
