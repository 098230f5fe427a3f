"""A campaign's map: people's labels where there are any, and the model elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, starmap

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from campaign import facts
from campaign.schema import Entry, Label, Scene, Tile
from campaign.states import Source
from imagery.grid import Window
from imagery.map_files import Map, MapSpec, Strip
from imagery.masks import NODATA
from imagery.polygons import BY_MODEL, SOURCE_BAND
from imagery.scene import Readable
from ml_backend.learner import Predictor
from ml_backend.mapping import Row, join_rows, map_rows, percent, spans
from ml_backend.progress import Progress, part_of, quietly
from ml_backend.untrained import Detector
from sync.errors import SyncError
from sync.loop import Loop
from sync.sharing import Arrays, Chunk, Job, shared
from sync.tiles import acquisitions_of, open_source, window_of

SOURCES = {Source.MERGED: 2, Source.EXPERT: 3, Source.GIVEN: 4, Source.TRIAGE: 5}


class Mapping(Job, frozen=True):
    """A chunk is one row of windows, by its index."""

    scene: int
    version: int
    side: int  # Of a window. A worker's own choice depends on its hardware.

    def do(self, loop: Loop, chunk: Chunk) -> Arrays:
        with loop.campaign.session() as session:
            row = session.get_one(Scene, self.scene)
        with open_source(loop, row) as scene:
            (result,) = self.rows(_model(loop, self.version), scene, [chunk])
        return result

    def rows(self, model: Predictor, scene: Readable, chunks: Iterable[Chunk]) -> Iterator[Row]:
        return map_rows(model, scene, self.side, chain.from_iterable(chunks))


def scenes_named(session: Session, names: Sequence[str] = ()) -> Sequence[Scene]:
    """All of them, if there are no names."""
    scenes = {scene.name: scene for scene in session.scalars(select(Scene).order_by(Scene.id))}
    if not scenes:
        raise SyncError("There is no imagery to map. Add some first.")
    if unknown := [name for name in names if name not in scenes]:
        some = ", ".join(list(scenes)[:10])
        raise SyncError(f"There is no scene {unknown[0]}. Name one such as {some}.")
    return [scenes[name] for name in dict.fromkeys(names or scenes)]


def imagery_files(loop: Loop, session: Session) -> list[str]:
    dates = (date for scene in scenes_named(session) for date in acquisitions_of(loop, scene))
    return [file for date in dates for file in date.files]


def campaign_maps(
    loop: Loop, session: Session, scenes: Sequence[Scene], progress: Progress = quietly
) -> Iterator[Map]:
    """Each is open until the next is asked for. Before the first model, they hold labels alone."""
    if not loop.kind.draws:
        raise SyncError("This campaign asks for no drawing, and so has no map. Export its labels.")
    version, question, legend = (
        facts.LIVE_VERSION.get(session),
        loop.kind.learned,
        loop.kind.classes,
    )
    if not (version or facts.LABEL_SERIAL.get(session)):
        raise SyncError("There is no label and no model yet. Map once people have answered.")
    model = _model(loop, version)
    labelled = defaultdict(list)
    entries = select(Entry).join(Label).where(Entry.question == question.name)
    for entry in session.scalars(entries.options(joinedload(Entry.tile), joinedload(Entry.label))):
        labelled[entry.tile.scene_id].append(entry)
    sources = ", ".join(f"{code} {name}" for name, code in [("model", BY_MODEL), *SOURCES.items()])
    tags = {"MODEL_VERSION": str(version), "SOURCES": sources}
    for done, row in enumerate(scenes):
        with open_source(loop, row) as scene:
            labels = [(e.tile, e.label) for e in labelled[row.id] if e.label]
            watched = part_of(progress, done, len(scenes))
            job = Mapping(scene=row.id, version=version, side=model.window)
            strips = partial(_strips, loop, job, model, scene, labels, watched)
            stamps = [(label.serial, label.source, label.confidence) for _, label in labels]
            inputs = loop.campaign.secrets.campaign_id, scene.identity, job.side, stamps
            spec = MapSpec(
                scene.grid, question.legend, [SOURCE_BAND], tags, legend.colours, legend.codes
            )
            yield Map(row.name, spec, strips, inputs, loop.campaign.cache("maps"))


def _model(loop: Loop, version: int) -> Predictor:
    return loop.model(version) if version else Detector(None)


def _strips(
    loop: Loop,
    job: Mapping,
    model: Predictor,
    scene: Readable,
    labels: Sequence[tuple[Tile, Label]],
    progress: Progress,
    first: int,
) -> Iterable[Strip]:
    def rows_at(indices: range) -> Iterator[Row]:
        chunks = ([index] for index in indices)
        return starmap(Row, shared(loop, job, chunks, partial(job.rows, model, scene)))

    tops = [top for top, _ in spans(scene.grid.height, job.side)]
    strips, is_trained = join_rows(rows_at, len(tops), first, progress), bool(job.version)
    for top, (classes, confidence) in zip(tops[first:], strips, strict=True):
        has_data = confidence > 0
        strip = np.stack([classes, confidence, has_data * np.uint8(BY_MODEL)]) * is_trained
        rows = Window(0, top, scene.grid.width, len(classes))
        with loop.campaign.session() as session:
            for tile, label in labels:
                if top - tile.height < tile.top < top + rows.height:
                    _paint(session, strip, has_data, rows, window_of(tile), label)
        yield strip


def _paint(
    session: Session,
    strip: Strip,
    has_data: NDArray[np.bool_],
    rows: Window,
    tile: Window,
    label: Label,
) -> None:
    mask = session.scalar(select(Label.value).where(Label.entry_id == label.entry_id))
    if mask is None:  # A sync has dropped it meanwhile.
        return
    top, bottom = max(rows.top, tile.top), min(rows.top + rows.height, tile.top + tile.height)
    shared = Window(tile.left, top, tile.width, bottom - top)
    mask = mask[shared.within(tile)]
    known = (mask != NODATA) & has_data[shared.within(rows)]
    # A label's confidence is that of what was drawn.
    confidence = percent(np.where(mask > 0, np.float32(label.confidence), 1))
    painted = np.stack([mask, confidence, np.full_like(mask, SOURCES[label.source])])
    np.copyto(strip[shared.within(rows)], painted, where=known)
