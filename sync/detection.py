"""`terraloop detect`: a map of change and a ranking of tiles, with no training."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from imagery.features import Feature
from imagery.map_files import Map, MapSpec, Strip, numbered_legend
from imagery.matching import Match
from imagery.preparation import with_baselines
from imagery.registration import Shift
from imagery.scene import Scene
from ml_backend.mapping import map_scene
from ml_backend.progress import Progress, part_of, quietly
from ml_backend.selection.clusters import Clusters
from ml_backend.untrained import Detector
from sync.survey import Survey, fitting_tile_size, nothing_found, survey

CHANGE_BAND = "change"


class Detection:
    def __init__(
        self, matches: Sequence[Match], aoi: Path | None, *, align: bool, ranks: bool
    ) -> None:
        self._matches, self._aoi, self._align = matches, aoi, align
        self._tile_size = fitting_tile_size(matches, aoi) if ranks else None
        self._surveys: list[Survey] = []
        self.shifts: dict[str, Shift | None] = {}

    def maps(self, progress: Progress = quietly) -> Iterator[Map]:
        done = 0
        for each, baseline in with_baselines(self._matches, self._aoi, align=self._align):
            name, scene = each.files.name, each.scene
            if each.was_measured:
                self.shifts[name] = each.shift
            if self._tile_size:
                self._surveys.append(survey(each, baseline, scene.tiles(self._tile_size)))
            watched = part_of(progress, done, len(self._matches))
            strips = partial(_strips, Detector(baseline.alteration), scene, watched)
            spec = MapSpec(scene.grid, numbered_legend(2), [CHANGE_BAND])
            yield Map(name, spec, strips, (scene.identity, baseline.alteration.threshold))
            done += 1
        if not done:
            raise nothing_found(self._matches, self._aoi)

    def ranked_tiles(self) -> list[Feature]:
        """Once the maps are made."""
        tiles = [(found, tile) for found in self._surveys for tile in found.tiles]
        scores = [tile.signature.score for _, tile in tiles]
        clusters = Clusters.of([tile.signature.histograms for _, tile in tiles], scores)
        listed = []
        for rank, index in enumerate(np.argsort(np.negative(scores), kind="stable").tolist(), 1):
            (found, tile), cluster = tiles[index], int(clusters.numbers[index])
            fields = {"score": scores[index], "cluster": cluster, **tile.window._asdict()}
            listed.append(
                Feature.of_tile(rank, found.name_of(tile, found.files.name), tile.outline, **fields)
            )
        return listed


def _strips(detector: Detector, scene: Scene, progress: Progress, first: int) -> Iterator[Strip]:
    for classes, confidence in map_scene(detector, scene, first, progress):
        change = np.where(classes, confidence, 100 - confidence) * (confidence > 0)
        yield np.stack([classes, confidence, change])
