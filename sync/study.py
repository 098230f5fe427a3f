"""The labelled tiles that a model is trained on and judged by, read into memory."""

import logging
from collections.abc import Iterable, Iterator

from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Entry, Label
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
    ids = _newest_first(loop, session)
    return _read(loop, session, holdout.trainable_among(session, loop.kind.learned, ids))


def validation_samples(loop: Loop, session: Session) -> list[Sample]:
    entries = holdout.labelled(session, loop.kind.learned, Role.VALIDATION)
    return list(_read(loop, session, entries).values())


def _newest_first(loop: Loop, session: Session) -> list[int]:
    """The newest labels' entries, and then the rest at random, in case they do not all fit."""
    work = Entry.question == loop.kind.learned.name, Entry.role == Role.WORK
    newest = list(session.scalars(queries.labelled_since(0, *work).order_by(Label.serial.desc())))
    first = 4 * loop.settings.training.retrain_every
    return newest[:first] + [newest[first + i] for i in loop.rng.permutation(len(newest[first:]))]


def _within_memory(entries: Iterable[Entry]) -> Iterator[Entry]:
    left = MOST_BYTES
    for entry in entries:
        tile = entry.tile
        left -= tile.width * tile.height * Layout(*tile.scene.layout).pixel_bytes
        if left < 0:
            return
        yield entry


def _read(loop: Loop, session: Session, entries: Iterable[Entry]) -> dict[Entry, Sample]:
    failures: list[ImageryError] = []
    found = read_samples(loop, session, _within_memory(entries), failures)
    samples = {entry: sample for entry, sample, _ in found}
    for failure in failures:
        log.warning("The model goes on without a scene: %s", failure)
    return samples
