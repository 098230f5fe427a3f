"""`terraloop predict`: a model's maps of files, with no campaign."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from imagery.ahead import THREADS, map_lazily
from imagery.map_files import Map, MapSpec, numbered_legend
from imagery.map_outputs import Output
from imagery.matching import Match
from imagery.preparation import prepare
from imagery.registration import Shift
from ml_backend.device import single_core_threads
from ml_backend.learner import Model
from ml_backend.mapping import map_scene
from ml_backend.progress import Progress, part_of, quietly
from sync.errors import SyncError


class Predicting:
    def __init__(
        self, model: Model, path: Path, matches: Sequence[Match], aoi: Path | None, *, align: bool
    ) -> None:
        self._model, self._stamp = model, (path.resolve(), path.stat().st_mtime_ns)
        self._matches, self._aoi, self._align = matches, aoi, align
        self.shifts: dict[str, Shift | None] = {}

    def save(self, output: Output, progress: Progress = quietly) -> dict[str, int]:
        """A scene is shared among the cores. Chips are too small for that, and get one each."""
        with prepare(self._matches[0], align=False) as first:
            are_apart = first.is_chip and not output.is_vector
        if not are_apart:
            return output.save(self._maps(self._matches, progress))

        def save_one(files: Match) -> None:
            output.save(self._maps([files], quietly))

        with single_core_threads(THREADS) as threads:
            for done, _ in enumerate(map_lazily(threads, save_one, self._matches, THREADS), 1):
                progress(done / len(self._matches))
        return {"maps": len(self._matches)}

    def _maps(self, matches: Sequence[Match], progress: Progress) -> Iterator[Map]:
        record = self._model.record
        legend = record.legend or numbered_legend(record.recipe.classes)
        for done, files in enumerate(matches):
            with prepare(files, self._aoi, align=self._align) as each:
                scene = each.scene
                if scene.aoi and len(self._matches) == 1 and not scene.tiles(scene.grid.width):
                    raise SyncError(f"{self._aoi} lies outside {scene.name}. Check its place.")
                if each.was_measured:
                    self.shifts[files.name] = each.shift
                watched = part_of(progress, done, len(matches))
                strips = partial(map_scene, self._model, scene, progress=watched)
                inputs = *self._stamp, scene.identity
                yield Map(files.name, MapSpec(scene.grid, legend), strips, inputs)
