"""Reading new imagery once: its tiles, how to show it, and what has changed in each tile."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from imagery.acquisition import Acquisition
from imagery.ahead import ahead
from imagery.alteration import Alteration
from imagery.aoi import Aoi
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.matching import Match, parent_scene
from imagery.outlines import Outline, outlines
from imagery.preparation import Baseline, Prepared, prepare
from imagery.registration import Shift
from imagery.render import Stretch, fit_stretches
from imagery.scene import Layout, Scene
from imagery.signatures import SIDE, Signature
from ml_backend.progress import Progress, quietly

TILE_SIZES = (256, 128, 64)
FEWEST_TILES = 16


@dataclass(frozen=True)
class SurveyedTile:
    window: Window
    outline: Outline | None
    has_gaps: bool
    signature: Signature


@dataclass(frozen=True)
class Survey:
    files: Match
    dates: list[Acquisition]
    layout: Layout
    outline: Outline | None
    shift: Shift | None
    aoi: Aoi | None
    stretches: list[Stretch]
    is_one_tile: bool
    tiles: list[SurveyedTile]

    def name_of(self, tile: SurveyedTile, scene: str) -> str:
        return scene if self.is_one_tile else f"{scene}_{tile.window.top:04}_{tile.window.left:04}"


def fitting_tile_size(scenes: Sequence[Match], aoi: Path | None) -> int:
    """The usual size, or less if these are all that a campaign has and would make too few tiles."""
    if len(scenes) != 1:
        return TILE_SIZES[0]
    with prepare(scenes[0], aoi, align=False) as each:
        enough = (size for size in TILE_SIZES if len(each.scene.tiles(size)) >= FEWEST_TILES)
        return next(enough, TILE_SIZES[-1])


def survey(
    each: Prepared,
    baseline: Baseline,
    windows: Sequence[Window],
    display_bands: Sequence[int] = (),
    progress: Progress = quietly,
) -> Survey:
    """Tiles without data are left out."""
    scene, grid = each.scene, each.scene.grid
    stretches = fit_stretches(scene, baseline, display_bands, balance=not each.is_chip)
    return Survey(
        files=each.files,
        dates=scene.acquisitions,
        layout=scene.layout,
        outline=outlines(grid, [grid.whole])[0],
        shift=each.shift,
        aoi=scene.aoi,
        stretches=stretches,
        is_one_tile=list(windows) == [grid.whole],
        tiles=list(_tiles(scene, windows, baseline.alteration, progress)),
    )


def nothing_found(matches: Sequence[Match], aoi: Path | None) -> ImageryError:
    names = " and ".join(date.name for date in matches[0].dates)
    where = f" inside {aoi}" if aoi else ""
    return ImageryError(
        f"There is no pixel with data in {names}{where}. "
        "Check that all show the same place, and their nodata tags."
    )


def groupings(surveys: Sequence[Survey]) -> list[list[Hashable]]:
    """Each tile's scene, then its file, then its block of 2 x 2 tiles.

    Change comes in clusters, so a few larger blocks would often hold none.
    """
    tiles = [(found.files.name, tile.window) for found in surveys for tile in found.tiles]
    sites = {found.files.name: found.files.about["site"] for found in surveys if found.files.about}
    return [
        [sites.get(name) or parent_scene(name) or name for name, _ in tiles],
        [name for name, _ in tiles],
        [(name, round(w.left / w.width) // 2, round(w.top / w.height) // 2) for name, w in tiles],
    ]


def _tiles(
    scene: Scene, windows: Sequence[Window], alteration: Alteration, progress: Progress
) -> Iterator[SurveyedTile]:
    right, down = scene.acquisitions[-1].shift
    rough = scene.shifted((round(right), round(down)))  # Part of a pixel would not show.
    runs = rough.read_runs(windows)
    read = (pixels for run in (ahead(runs) if windows[1:] else runs) for pixels in run)
    placed = zip(windows, outlines(scene.grid, windows), read, strict=True)
    for done, (window, outline, pixels) in enumerate(placed, 1):
        if pixels.valid.any():
            signature = Signature.of(pixels.thinned(SIDE), alteration)
            yield SurveyedTile(window, outline, not pixels.valid.all(), signature)
        progress(done / len(windows))
