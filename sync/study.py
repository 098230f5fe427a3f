"""The labelled tiles that a model is trained on and judged by, read into memory."""

import logging
from collections.abc import Sequence
from itertools import accumulate

from sqlalchemy.orm import Session

from campaign.schema import Entry
from campaign.states import Role
from imagery.errors import ImageryError
from imagery.scene import Layout
from ml_backend.samples import Sample
from sync import holdout
from sync.loop import Loop
from sync.tiles import read_samples

MOST_BYTES = 2 * 2**30  # Of imagery in one training. Warm starts carry the rest.

log = logging.getLogger(__name__)


def training_samples(loop: Loop, session: Session) -> dict[Entry, Sample]:
    return _read(loop, session, _newest_first(loop, holdout.trainable(session, loop.kind.learned)))


def validation_samples(loop: Loop, session: Session) -> list[Sample]:
    entries = holdout.labelled(session, loop.kind.learned, Role.VALIDATION)
    return list(_read(loop, session, sorted(entries, key=lambda entry: entry.id)).values())


def _newest_first(loop: Loop, entries: Sequence[Entry]) -> list[Entry]:
    """The newest labels, and then the rest at random, in case they do not all fit."""
    newest = sorted(entries, key=lambda entry: -entry.label.serial if entry.label else 0)
    first = 4 * loop.settings.training.retrain_every
    return newest[:first] + [newest[first + i] for i in loop.rng.permutation(len(newest[first:]))]


def _within_memory(entries: Sequence[Entry]) -> list[Entry]:
    sizes = accumulate(
        e.tile.width * e.tile.height * Layout(*e.tile.scene.layout).pixel_bytes for e in entries
    )
    return [entry for entry, total in zip(entries, sizes, strict=True) if total <= MOST_BYTES]


def _read(loop: Loop, session: Session, entries: Sequence[Entry]) -> dict[Entry, Sample]:
    failures: list[ImageryError] = []
    found = read_samples(loop, session, _within_memory(entries), failures)
    samples = {entry: sample for entry, sample, _ in found}
    for failure in failures:
        log.warning("The model goes on without a scene: %s", failure)
    return samples
