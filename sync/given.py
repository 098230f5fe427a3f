"""Masks that the admin gives: gold, and trusted labels."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy.orm import Session

from campaign.queries import set_label
from campaign.schema import Entry
from campaign.states import Role, Source, Stage, Staleness
from imagery.mask_dates import in_place
from imagery.masks import NODATA, Mask, has_objects
from imagery.scene import open_scene
from ml_backend.samples import Sample
from sync import holdout
from sync.loop import Loop
from sync.tiles import acquisitions_of, window_of


@dataclass(frozen=True)
class Given:
    """An entry's part of a mask. Compressed, since masks may cover any number of tiles."""

    entry: Entry
    has_change: bool
    packed: bytes

    @classmethod
    def of(cls, entry: Entry, mask: Mask) -> "Given":
        return cls(entry, has_objects(mask), zlib.compress(mask.tobytes(), 1))

    def store(self, session: Session) -> None:
        entry = self.entry
        mask = np.frombuffer(zlib.decompress(self.packed), np.uint8)
        set_label(session, entry, mask.reshape(entry.tile.height, -1), Source.GIVEN)
        entry.stage, entry.staleness = Stage.SETTLED, Staleness.URGENT


def read_given(loop: Loop, path: Path, entries: Sequence[Entry]) -> Iterator[Given]:
    """For each of one scene's entries of which the mask labels some ground."""
    dates = acquisitions_of(loop, entries[0].tile.scene)
    with open_scene(dates) as scene, loop.kind.open_mask(path, scene, loop.kind.classes) as file:
        windows = [window_of(entry.tile) for entry in entries]
        placed = in_place(file, scene, windows)
        for entry, window in zip(entries, windows, strict=True):
            mask = placed.read(window)
            if entry.tile.has_gaps and (mask != NODATA).any():
                mask = Sample.of(scene.read(window), mask).mask
            if (mask != NODATA).any():
                yield Given.of(entry, mask)


def take_gold(loop: Loop, session: Session, masks: Sequence[Given]) -> int:
    """Gives the count of new gold. Tiles that were gold before take their corrected truth."""
    work = [given for given in masks if given.entry.role == Role.WORK]
    room = holdout.room(loop, session, Role.GOLD)
    chosen = holdout.draw_gold([given.has_change for given in work], room, loop.rng)
    for index in chosen:
        work[index].entry.role = Role.GOLD
    for given in masks:
        if given.entry.role == Role.GOLD:
            given.store(session)
    return len(chosen)


def take_labels(session: Session, masks: Sequence[Given]) -> int:
    labels = [given for given in masks if given.entry.role != Role.GOLD]
    for given in labels:
        given.store(session)
    return len(labels)
