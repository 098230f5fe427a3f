"""From a tile's row in the database to its pixels."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby, tee

import numpy as np
import shapely
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from campaign import schema
from campaign.schema import Assignment, Entry, Label, Tile
from imagery.acquisition import Acquisition
from imagery.aoi import Aoi
from imagery.errors import ImageryError
from imagery.grid import Grid, Window
from imagery.render import Rgb, Stretch, render
from imagery.scene import Pixels, Readable, Scene
from ml_backend.learner import Model
from ml_backend.prediction import Prediction
from ml_backend.samples import Sample
from sync.loop import Loop


def window_of(tile: Tile) -> Window:
    return Window(tile.left, tile.top, tile.width, tile.height)


def acquisitions_of(loop: Loop, scene: schema.Scene) -> list[Acquisition]:
    return [Acquisition(**date).with_paths(loop.campaign.folder.joinpath) for date in scene.dates]


@contextmanager
def open_source(loop: Loop, row: schema.Scene) -> Iterator[Readable]:
    with loop.kind.open_scene(acquisitions_of(loop, row)) as scene:
        if row.aoi and isinstance(scene, Scene):
            yield replace(scene, aoi=Aoi(shapely.from_wkt(row.aoi)))
        else:
            yield scene


def read_tiles(
    loop: Loop, entries: Iterable[Entry], failures: list[ImageryError]
) -> Iterator[tuple[Entry, Pixels, Grid]]:
    """In the order of the files, each opened once. A scene that fails is noted and passed over."""
    in_order = sorted(entries, key=lambda entry: entry.tile_id)
    for source, group in groupby(in_order, lambda entry: entry.tile.scene):
        try:
            with open_source(loop, source) as scene:
                for entry in group:
                    window = window_of(entry.tile)
                    yield entry, scene.read(window), scene.grid.crop(window)
        except ImageryError as error:
            failures.append(error)


def read_samples(
    loop: Loop, session: Session, entries: Iterable[Entry], failures: list[ImageryError]
) -> Iterator[tuple[Entry, Sample, Grid]]:
    """As `read_tiles`, with each label. One that a sync has dropped meanwhile is passed over."""
    for entry, pixels, grid in read_tiles(loop, entries, failures):
        label = select(Label.value, Label.confidence).where(Label.entry_id == entry.id)
        if (found := session.execute(label).first()) is None:
            continue
        value, confidence = found
        if entry.proposed is None:
            yield entry, Sample.of(pixels, value, confidence), grid
        elif value.any():  # A no says only what a chip is not.
            yield entry, Sample(pixels, np.full_like(value, entry.proposed), confidence), grid


def predict_tiles(
    loop: Loop, entries: Iterable[Entry], models: Sequence[Model]
) -> Iterator[tuple[Entry, list[Prediction]]]:
    """What each model says of each entry whose imagery can be read."""
    tiles, *copies = tee(read_tiles(loop, entries, failures=[]), 1 + len(models))
    streams = [
        model.predict(pixels for _, pixels, _ in copy)
        for model, copy in zip(models, copies, strict=True)
    ]
    for (entry, _, _), *predictions in zip(tiles, *streams, strict=True):
        yield entry, predictions


def assigned(session: Session, key: str) -> Entry | None:
    theirs = select(Entry).join(Assignment).where(Assignment.key == key)
    return session.scalar(theirs.options(joinedload(Entry.tile)))


def shown(loop: Loop, tile: Tile, date: int) -> Rgb:
    """One date as annotators see it."""
    with open_source(loop, tile.scene) as scene:
        return render(scene.read(window_of(tile)), date, Stretch(**tile.scene.stretches[date]))
