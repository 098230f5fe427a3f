"""`terraloop add` for chips. All of it, or none."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from campaign import facts
from campaign.area import AreaSample
from campaign.schema import AreaPoint, Chip, Entry, Scene
from campaign.states import Role, Stage
from imagery.acquisition import Address
from imagery.matching import Match
from imagery.pixel_areas import HECTARE
from imagery.scene import Layout
from imagery.tables import some
from label_configs.legend import Legend
from ml_backend.progress import Progress, quietly
from sync import holdout
from sync.addition import Sampling
from sync.chips import cutting, spots, truth
from sync.chips.proposals import propose
from sync.chips.spots import Spot, Strata
from sync.errors import SyncError
from sync.kinds.kind import EXPERT
from sync.loop import SYNC_LOCK, Loop
from sync.new_rows import NewRows
from sync.tiles import acquisitions_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AddedChips:
    chips: int
    without_imagery: int
    validation: int
    gold: int
    labels: int


def add(
    loop: Loop,
    sources: Sequence[Address],
    how: Sampling,
    gold: Path | None = None,
    labels: Path | None = None,
    progress: Progress = quietly,
) -> AddedChips:
    """A file or a point that the campaign has is not added again, but does take its truth."""
    _check(how, has_truth=bool(gold or labels))
    question = EXPERT if how.for_experts else loop.kind.learned.name
    legend = loop.kind.expert_classes if how.for_experts else loop.kind.classes
    with loop.campaign.lock("add"), loop.campaign.session() as session:
        stored = session.scalars(select(Chip).join(Chip.entry).filter_by(question=question)).all()
        rows, strata = _Rows(loop, session, question), None
        wanted = _new_points(how.points, legend, stored) if how.points else []
        if how.prior or how.points:
            scenes = cutting.backdrops(sources)
            if how.prior:
                covered = [scene.outline for scene in scenes]
                wanted, strata = spots.drawn(
                    how.prior, legend, covered, how.regions, how.count, loop.rng
                )
                if how.for_experts:
                    _check_detailed(loop, how.prior, strata)
            cuts = list(cutting.cut(scenes, wanted, loop.settings, progress))
        else:
            files = _new_files(rows, sources, stored)
            cuts = list(cutting.whole(files, legend, loop.settings, progress))
            _warn_of_folders(files, legend)
        layers = cutting.cut(cutting.backdrops(how.layers), [], loop.settings, quietly)
        for each, is_layer in (*((c, False) for c in cuts), *((c, True) for c in layers)):
            rows.plan(each, is_layer)
        if wanted and not (rows.chips or stored):
            raise SyncError("None of the points lies on the imagery. Check longitude and latitude.")
        truths = [truth.read(loop, p, [*stored, *rows.chips]) if p else {} for p in (gold, labels)]

        with loop.campaign.lock(SYNC_LOCK):
            session.expire_all()
            validation = rows.store(strata)
            taken = truth.take(loop, session, *truths)
            session.commit()
    if lost := sorted({spot.name for spot in wanted} - {chip.name for chip in rows.chips}):
        log.warning("No scene covers the whole of %s.", some(lost))
    return AddedChips(len(rows.chips), max(len(wanted) - len(rows.chips), 0), validation, *taken)


def _new_points(table: Path, legend: Legend, stored: Sequence[Chip]) -> list[Spot]:
    places = {chip.name: (chip.longitude, chip.latitude) for chip in stored}
    listed = spots.listed(table, legend)
    for spot in listed:
        if places.get(spot.name, spot.position) != spot.position:
            raise SyncError(f"The campaign has a chip {spot.name} elsewhere. Give this a new id.")
    return [spot for spot in listed if spot.name not in places]


def _new_files(rows: "_Rows", sources: Sequence[Address], stored: Sequence[Chip]) -> list[Match]:
    """Not the scenes that chips were cut from, which may be named again to give their truth."""
    taken = {chip.name.casefold() for chip in stored}
    new = [files for source in sources for files in cutting.chips_in(source) if not rows.has(files)]
    for files in new:
        if files.name.casefold() in taken:
            raise SyncError(f"Another chip is named like {files.dates[0].name}. Rename this one.")
        taken.add(files.name.casefold())
    return new


def _warn_of_folders(files: Sequence[Match], legend: Legend) -> None:
    folders = {each.paths[0].parent.name for each in files}
    if len(folders) > 1 and (unknown := sorted(f for f in folders if legend.number_of(f) is None)):
        log.warning(
            "The folders %s are not classes, so their chips get a guess. The legend is: %s.",
            some(unknown),
            ", ".join(legend.names),
        )


def _check_detailed(loop: Loop, path: Path, strata: Strata) -> None:
    """A map in the crowd's classes would be read as the first few of the experts'."""
    crowd, experts = loop.kind.classes, loop.kind.expert_classes
    highest = max(number for number, area in zip(strata.classes, strata.areas, strict=True) if area)
    if crowd != experts and not experts.codes and highest < len(crowd.names) < len(experts.names):
        raise SyncError(
            f"{path} may hold the crowd's classes, and not the experts' finer ones. "
            "Set chips.expert_legend to the map's classes, with their codes."
        )


class _Rows:
    def __init__(self, loop: Loop, session: Session, question: str) -> None:
        self._loop, self._session, self._question = loop, session, question
        self._rows = NewRows(loop, session, question)
        scenes = session.scalars(select(Scene)).all()
        self._stored = {acquisitions_of(loop, scene)[0].key: scene for scene in scenes}
        self._layout = next((Layout(*s.layout) for s in scenes if not s.is_layer), None)
        self._spots: list[Spot] = []
        self.chips: list[Chip] = []

    def has(self, files: Match) -> bool:
        return files.dates[0].key in self._stored

    def plan(self, cut: cutting.Cut, is_layer: bool) -> None:
        found, at = cut
        stored = self._stored.get(found.dates[0].key)
        if found.tiles:
            self._layout = self._layout or found.layout
        if found.tiles and found.layout != self._layout:
            raise SyncError(
                f"{found.dates[0].name} is one of {found.layout}, but the rest are {self._layout}. "
                "One model reads them all: convert it, or show it beside them with --layer."
            )
        scene = stored or self._rows.new_scene(found, tile_size=0)
        if not stored:
            scene.is_layer = is_layer or not found.tiles
        # Exports make files of these names.
        names = [re.sub(r"^\.|[^\w. -]", "_", spot.name)[:80] for spot in at]
        for entry, spot in zip(self._rows.plan(found, scene, names), at, strict=True):
            longitude, latitude = spot.position or (None, None)
            where = {"region": spot.region, "place": spot.place, "longitude": longitude}
            chip = Chip(entry=entry, name=spot.name[:255], latitude=latitude, **where)
            chip.is_guess = spot.proposed is None
            if self._question != EXPERT:
                guess = int(self._loop.rng.integers(len(self._loop.kind.classes.names)))
                propose(self._loop, chip, guess if spot.proposed is None else spot.proposed)
            self.chips.append(chip)
            self._spots.append(spot)

    def store(self, strata: Strata | None) -> int:
        """Gives the count of new validation chips."""
        loop, session = self._loop, self._session
        entries = self._rows.store()
        session.add_all(self.chips)
        # A sample's order must be random, or those that are done would not be a sample.
        for entry, priority in zip(entries, loop.rng.random(len(entries)).tolist(), strict=True):
            entry.priority = priority
        if self._question == EXPERT:
            if strata:
                self._store_sample(strata)
            return 0
        room = min(holdout.room(loop, session, Role.VALIDATION), len(entries))
        for index in loop.rng.permutation(len(entries))[:room]:
            entries[index].role = Role.VALIDATION
        return room

    def _store_sample(self, strata: Strata) -> None:
        number = facts.AREA_SAMPLE.get(self._session).number + 1
        earlier = Entry.id.in_(select(AreaPoint.entry_id)), Entry.stage == Stage.FRESH
        self._session.execute(update(Entry).where(*earlier).values(stage=Stage.HELD))
        self._session.add_all(
            AreaPoint(entry=chip.entry, sample=number, stratum=spot.stratum)
            for chip, spot in zip(self.chips, self._spots, strict=True)
        )
        areas = np.divide(strata.areas, HECTARE).tolist()
        sample = AreaSample(number=number, question=EXPERT, areas=areas, mapped=strata.classes)
        facts.AREA_SAMPLE.set(self._session, sample)


def _check(how: Sampling, *, has_truth: bool) -> None:
    if how.prior and how.points:
        raise SyncError("Chips are drawn from --map or listed in --points. Give one of the two.")
    if how.regions and not how.prior:
        raise SyncError("--regions go with --map. In a table, use a column called region.")
    if how.for_experts and has_truth:
        raise SyncError("The experts' sample takes no --gold or --labels. Leave them off.")
