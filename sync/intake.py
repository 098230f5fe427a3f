"""`terraloop add`: imagery into the pool, with gold and trusted labels. All of it, or none."""

import filecmp
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from campaign import facts
from campaign.schema import Entry, Scene, Tile
from campaign.states import Role
from imagery.acquisition import Acquisition, Address
from imagery.matching import Match
from imagery.preparation import check_layout, with_baselines
from imagery.registration import Shift
from imagery.scene import Layout
from ml_backend.progress import Progress, part_of, quietly
from sync import holdout
from sync.errors import SyncError
from sync.given import Given, read_given, take_gold, take_labels
from sync.loop import SYNC_LOCK, Loop
from sync.new_rows import NewRows
from sync.survey import Survey, fitting_tile_size, groupings, nothing_found, survey
from sync.tiles import acquisitions_of, window_of


@dataclass(frozen=True)
class Added:
    scenes: int
    tiles: int
    validation: int
    gold: int
    labels: int
    shifts: dict[str, Shift | None]  # Of each pair that was measured. None if it was not found.


def add(
    loop: Loop,
    sources: Sequence[Address],
    gold: Path | None = None,
    labels: Path | None = None,
    tile_size: int | None = None,
    progress: Progress = quietly,
    aoi: Path | None = None,
) -> Added:
    """Scenes that the campaign has already take the masks, and any more of an `aoi`. With no
    `sources`, the masks are for any of them.

    Every file is read before anything is written, so a running campaign is held up only briefly.
    """
    with loop.campaign.lock("add"), loop.campaign.session() as session:
        intake = _Intake(loop, session, sources, aoi)
        masks = [
            loop.kind.find_masks(intake.matches, path) if path else {} for path in (gold, labels)
        ]
        steps = len(intake.unsurveyed) + sum(map(len, masks))
        parts = (part_of(progress, index, steps) for index in count())
        surveys = intake.survey(tile_size, masks, parts)
        given_gold = intake.read(masks[0], parts)
        given_labels = given_gold if labels == gold else intake.read(masks[1], parts)

        with loop.campaign.lock(SYNC_LOCK):
            session.expire_all()  # The loop has gone on while we read.
            entries = intake.rows.store()
            room = holdout.room(loop, session, Role.VALIDATION)
            validation = holdout.draw_validation(groupings(surveys), room, loop.rng)
            for index in validation:
                entries[index].role = Role.VALIDATION
            taken = take_gold(loop, session, given_gold), take_labels(session, given_labels)
            facts.TRIAGED.set(session, None)
            session.commit()
    return Added(len(surveys), len(entries), len(validation), *taken, intake.shifts)


class _Intake:
    def __init__(
        self, loop: Loop, session: Session, sources: Sequence[Address], aoi: Path | None
    ) -> None:
        self._loop, self._session, self._aoi = loop, session, aoi
        scenes = session.scalars(select(Scene)).all()
        self._layout = Layout(*scenes[0].layout) if scenes else None
        self._is_first = not scenes
        known = {scene: acquisitions_of(loop, scene) for scene in scenes}
        by_files = {self._key(dates): scene for scene, dates in known.items()}
        self._namesakes = defaultdict(list)
        for each in scenes:
            for name in {each.name, re.sub(r"-\d+$", "", each.name)}:
                self._namesakes[name].append(each)
        if sources:
            self.matches = loop.kind.find_scenes(sources, [d for ds in known.values() for d in ds])
        elif scenes:
            self.matches = [Match(s.name, tuple(ds), about=s.about) for s, ds in known.items()]
        else:
            raise SyncError("There is no imagery for the masks yet. Give both together.")
        for name, times in Counter(files.name for files in self.matches).items():
            if times > 1:
                raise SyncError(f"{times} scenes are called {name}. Add them one at a time.")
        self._stored = {
            files.name: scene
            for files in self.matches
            if (scene := by_files.get(self._key(files.dates)) or self._copy_of(files, known))
        }
        self._is_by_name = not sources
        # One that was added for an area of interest may now be wanted for more.
        self.unsurveyed = [
            replace(files, dates=tuple(known[scene])) if scene else files
            for files in self.matches
            if not (scene := self._stored.get(files.name)) or (scene.aoi and aoi)
        ]
        self.shifts: dict[str, Shift | None] = {}
        self.rows = NewRows(loop, session, loop.kind.learned.name)
        self._planned: dict[str, list[Entry]] = {}

    def survey(
        self, tile_size: int | None, masks: Sequence[Mapping[str, Path]], parts: Iterator[Progress]
    ) -> list[Survey]:
        settings, surveys = self._loop.settings.imagery, {}
        tile_size = self._loop.kind.tile_size or tile_size
        if tile_size is None and settings.tile_size != "auto":
            tile_size = settings.tile_size
        tile_size = tile_size or fitting_tile_size(self.unsurveyed * self._is_first, self._aoi)
        new = [files for files in self.unsurveyed if files.name not in self._stored]
        widened = [files for files in self.unsurveyed if files.name in self._stored]
        for group, align in ((new, settings.align), (widened, False)):
            for each, baseline in with_baselines(group, self._aoi, align=align):
                name, stored = each.files.name, self._stored.get(each.files.name)
                self._layout = self._layout or each.scene.layout
                check_layout(each.scene, self._layout)
                for path in (m[name] for m in masks if name in m):
                    with self._loop.kind.open_mask(path, each.scene, self._loop.kind.classes):
                        pass  # So that a wrong one fails before the long read.
                size = stored.tile_size if stored else tile_size
                known = {window_of(entry.tile) for entry in self._entries(stored)}
                windows = [window for window in each.scene.tiles(size) if window not in known]
                found = survey(each, baseline, windows, settings.display_bands, next(parts))
                surveys[name] = found, size
                if each.was_measured:
                    self.shifts[name] = each.shift
        if new and not (self._stored or any(found.tiles for found, _ in surveys.values())):
            raise nothing_found(new, self._aoi)
        in_order = [surveys[files.name] for files in self.matches if files.name in surveys]
        for found, size in in_order:
            if (stored := self._stored.get(found.files.name)) or found.tiles:
                scene = stored or self.rows.new_scene(found, size)
                self._planned[found.files.name] = self.rows.plan(found, scene)
        return [found for found, _ in in_order if found.tiles]

    def read(self, masks: Mapping[str, Path], parts: Iterator[Progress]) -> list[Given]:
        given: list[Given] = []
        for files in (files for files in self.matches if files.name in masks):
            if self._is_by_name:
                self._check_one_named(files)
            entries = [
                *self._entries(self._stored.get(files.name)),
                *self._planned.get(files.name, []),
            ]
            if entries:
                given += read_given(self._loop, masks[files.name], entries)
            next(parts)(1)
        if masks and not given:
            raise SyncError(
                f"{next(iter(masks.values()))} labels none of the imagery. "
                "Check that it shows the same place, and its coordinate system and nodata tag."
            )
        return given

    def _copy_of(self, files: Match, known: Mapping[Scene, Sequence[Acquisition]]) -> Scene | None:
        """A second copy of a scene would put its gold and validation into training."""
        new = [file for date in files.dates for file in date.files]
        for scene in self._namesakes[files.name]:
            old = [file for date in known[scene] for file in date.files]
            with suppress(OSError, ValueError):  # On a server, gone, or of another length.
                if all(filecmp.cmp(*pair, shallow=False) for pair in zip(new, old, strict=True)):
                    return scene
        return None

    def _check_one_named(self, files: Match) -> None:
        stems = [Path(scene.dates[0]["files"][0]).stem for scene in self._namesakes[files.name]]
        if stems.count(Path(files.dates[0].files[0]).stem) > 1:
            raise SyncError(
                f"Several scenes came from files called {files.name}, so its mask could be for "
                "any. Give the imagery again with the masks."
            )

    def _key(self, dates: Sequence[Acquisition]) -> tuple[tuple[str, ...], ...]:
        return tuple(date.with_paths(self._loop.campaign.stored_path).files for date in dates)

    def _entries(self, scene: Scene | None) -> Sequence[Entry]:
        if scene is None:
            return []
        return self._session.scalars(
            select(Entry)
            .join(Entry.tile)
            .where(Tile.scene == scene, Entry.question == self._loop.kind.learned.name)
            .options(contains_eager(Entry.tile))
            .order_by(Tile.id)
        ).all()
