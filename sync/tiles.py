"""From a tile's row in the database to its pixels."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import groupby, tee

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import schema
from campaign.folder import Campaign
from campaign.schema import Assignment, Entry, Label, Tile
from imagery.errors import ImageryError
from imagery.grid import Grid, Window
from imagery.render import Stretch, render_png
from imagery.scene import Pixels, Scene, open_scene
from ml_backend.learner import Model
from ml_backend.prediction import Prediction
from ml_backend.samples import Sample
from sync.loop import Loop


def window_of(tile: Tile) -> Window:
    return Window(tile.left, tile.top, tile.width, tile.height)


def open_source(campaign: Campaign, scene: schema.Scene) -> AbstractContextManager[Scene]:
    return open_scene([campaign.folder / path for path in scene.paths])


def read_tiles(
    campaign: Campaign, entries: Iterable[Entry], failures: list[ImageryError]
) -> Iterator[tuple[Entry, Pixels, Grid]]:
    """In the order of the files, each opened once. A scene that fails is noted and passed over."""
    in_order = sorted(entries, key=lambda entry: entry.tile_id)
    for source, group in groupby(in_order, lambda entry: entry.tile.scene):
        try:
            with open_source(campaign, source) as scene:
                for entry in group:
                    window = window_of(entry.tile)
                    yield entry, scene.read(window), scene.grid.crop(window)
        except ImageryError as error:
            failures.append(error)


def read_samples(
    campaign: Campaign, session: Session, entries: Iterable[Entry], failures: list[ImageryError]
) -> Iterator[tuple[Entry, Sample, Grid]]:
    """As `read_tiles`, with each label. One that a sync has dropped meanwhile is passed over."""
    for entry, pixels, grid in read_tiles(campaign, entries, failures):
        label = select(Label.value, Label.confidence).where(Label.entry_id == entry.id)
        if found := session.execute(label).first():
            yield entry, Sample.of(pixels, *found), grid


def predict_tiles(
    campaign: Campaign, entries: Iterable[Entry], models: Sequence[Model]
) -> Iterator[tuple[Entry, list[Prediction]]]:
    """What each model says of each entry whose imagery can be read."""
    tiles, *copies = tee(read_tiles(campaign, entries, failures=[]), 1 + len(models))
    streams = [
        model.predict(pixels for _, pixels, _ in copy)
        for model, copy in zip(models, copies, strict=True)
    ]
    for (entry, _, _), *predictions in zip(tiles, *streams, strict=True):
        yield entry, predictions


def picture(loop: Loop, key: str, view: str) -> bytes | None:
    """The PNG that an assignment's task shows, or None if there is no such key or view."""
    with loop.campaign.session() as session:
        entry = session.scalar(select(Entry).join(Assignment).where(Assignment.key == key))
        if entry is None or view not in (views := loop.kind.question(entry.question).views):
            return None
        tile = entry.tile
    date = views.index(view)
    with open_source(loop.campaign, tile.scene) as scene:
        return render_png(scene.read(window_of(tile)), date, Stretch(**tile.scene.stretches[date]))
