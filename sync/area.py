"""Hectares and accuracy, from a random sample of a campaign's map that people label blind."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import select, update

from campaign import facts
from campaign.area import AreaSample
from campaign.schema import AreaPoint, Entry, Label, Scene, Tile
from campaign.states import Stage
from imagery.grid import Window
from imagery.map_files import CONFIDENCE_BAND, write_map
from imagery.map_reading import MapFile
from imagery.masks import Mask
from imagery.outlines import Ground
from imagery.pixel_areas import HECTARE
from imagery.sampling import Frame, Point
from ml_backend.progress import Progress, quietly
from quality_plugins.area import FEWEST, Estimate, allocate, estimate
from sync.errors import SyncError
from sync.kinds.kind import AREA, EXPERT
from sync.loop import SYNC_LOCK, Loop
from sync.maps import campaign_maps, scenes_named

CONTEXT = 48  # Pixels that are shown on each side of a point.
# Percent. What the map missed lies mostly in background that it is less sure of than this, and a
# stratum for that makes the intervals far narrower (Olofsson and others, 2020).
SURE = 99
WANTING = (Stage.FRESH, Stage.DOUBTFUL)


@dataclass(frozen=True)
class AreaReport:
    sample: int
    maps: Path | None  # The folder of the maps that the figures are about, if they are ours.
    project: str
    version: int
    unit: str
    legend: Sequence[str]
    points: int
    labelled: int
    waiting: int  # For a first answer or another.
    stalled: int  # Nobody is left to give the answers that these need.
    estimate: Estimate | None  # Once every stratum has labels.

    @property
    def digits(self) -> int:
        """That its areas are worth showing with."""
        whole = sum(each.mapped for each in self.estimate.classes) if self.estimate else 0
        return 2 if whole < 1000 else 1 if whole < 10_000 else 0


def draw(loop: Loop, points: int, names: Sequence[str] = (), progress: Progress = quietly) -> None:
    """Map the scenes as they stand, and put a new sample in place of any earlier one."""
    if loop.kind.asks(EXPERT):
        raise SyncError(
            "Draw the experts' sample with `terraloop add IMAGERY --map MAP --experts`."
        )
    if not loop.kind.asks(AREA):
        raise SyncError(
            "This campaign makes no map to measure. Use a change or landcover campaign."
        )
    classes = len(loop.kind.learned.legend)
    allocate([1] * (classes + 1), points)  # Too few fail before the mapping, and not after.
    with loop.campaign.lock("area"), loop.campaign.session() as session:
        if not (version := facts.LIVE_VERSION.get(session)):
            raise SyncError("There is no model to map with yet. Draw a sample once there is.")
        scenes, number = scenes_named(session, names), facts.AREA_SAMPLE.get(session).number + 1
        is_on_earth = _check_apart(scenes)
        folder = _maps_folder(loop, number)
        paths = {folder / f"{scene.name}.tif": scene for scene in scenes}
        for path, each in zip(paths, campaign_maps(loop, session, scenes, progress), strict=True):
            write_map(path, each)
        frame = Frame(list(paths), _strata, classes + 1)
        drawn = frame.draw(allocate(frame.areas, points), loop.rng)
        with loop.campaign.lock(SYNC_LOCK):
            earlier = update(Entry).where(Entry.question == AREA)
            session.execute(earlier.values(stage=Stage.HELD))
            # In random order, so that those labelled so far are a random sample too.
            for place, index in enumerate(loop.rng.permutation(len(drawn))):
                session.add(_row(paths[drawn[index].path], drawn[index], number, place))
            unit = HECTARE if is_on_earth else 1
            areas = [area / unit for area in frame.areas]
            sample = AreaSample(
                number=number,
                question=AREA,
                version=version,
                areas=areas,
                mapped=[*range(classes), 0],
                in_hectares=is_on_earth,
            )
            facts.AREA_SAMPLE.set(session, sample)
            session.commit()


def report(loop: Loop) -> AreaReport | None:
    """None before a sample is drawn."""
    with loop.campaign.session() as session:
        sample = facts.AREA_SAMPLE.get(session)
        points = session.execute(
            select(AreaPoint.stratum, Label.choice, Entry.stage)
            .join(AreaPoint.entry)
            .outerjoin(Entry.label)
            .where(AreaPoint.sample == sample.number)
        ).all()
    if not points:
        return None
    legend = loop.kind.question(sample.question).legend
    counts = np.zeros((len(sample.areas), len(legend)), int)
    for stratum, choice, _ in points:
        if choice is not None:
            counts[stratum, choice] += 1
    is_enough = (counts.sum(axis=1) >= FEWEST * np.sign(sample.areas)).all()
    return AreaReport(
        sample=sample.number,
        maps=_maps_folder(loop, sample.number) if sample.version else None,
        project=loop.kind.form(sample.question).title,
        version=sample.version,
        unit="hectares" if sample.in_hectares else "pixels",
        legend=legend,
        points=len(points),
        labelled=int(counts.sum()),
        waiting=sum(stage in WANTING for _, _, stage in points),
        stalled=sum(stage == Stage.STALLED for _, _, stage in points),
        estimate=estimate(counts, sample.areas, sample.mapped) if is_enough else None,
    )


def _strata(file: MapFile, window: Window) -> Mask:
    classes, bands = file.read(window)
    is_doubtful = (classes == 0) & (bands[CONFIDENCE_BAND] < SURE)
    return np.where(is_doubtful, np.uint8(len(file.legend)), classes)


def _row(scene: Scene, point: Point, sample: int, place: int) -> AreaPoint:
    window = Window(point.column - CONTEXT, point.row - CONTEXT, 2 * CONTEXT + 1, 2 * CONTEXT + 1)
    # No file's name has a slash, so no other tile's can be the same.
    tile = Tile(scene=scene, name=f"area/{sample}/{place}", has_gaps=True, **window._asdict())
    entry = Entry(tile=tile, question=AREA, priority=1 / (1 + place), difficulty=0)
    return AreaPoint(entry=entry, sample=sample, stratum=point.stratum)


def _maps_folder(loop: Loop, sample: int) -> Path:
    return loop.campaign.folder / "maps" / f"area-{sample}"


def _check_apart(scenes: Sequence[Scene]) -> bool:
    """Says whether they are georeferenced."""
    placed = [scene for scene in scenes if scene.outline]
    if 0 < len(placed) < len(scenes):
        raise SyncError("Only some scenes are georeferenced. Choose among them with --scene.")
    ground = Ground([scene.outline or [] for scene in placed])
    for index, scene in enumerate(placed):
        if others := set(ground.overlapping(scene.outline or [])) - {index}:
            raise SyncError(
                f"{scene.name} and {placed[min(others)].name} share ground, which would be counted "
                "twice. Choose scenes that do not with --scene."
            )
    return bool(placed)
