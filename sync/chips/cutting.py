"""From spots, or a folder, to surveyed tiles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from campaign.settings import Settings
from imagery.acquisition import Address
from imagery.bands import open_bands
from imagery.catalogue import date_of
from imagery.errors import ImageryError
from imagery.finding import find
from imagery.grid import Grid, Window
from imagery.matching import Match
from imagery.outlines import Outline, outlines
from imagery.pixel_areas import PixelAreas
from imagery.preparation import with_baselines
from imagery.projection import DEGREES, reproject
from label_configs.legend import Legend
from ml_backend.progress import Progress
from sync.chips.spots import Spot
from sync.survey import Survey, survey

SMALLEST, LARGEST = 4, 1024  # Pixels a side.

Cut = tuple[Survey, list[Spot]]
"""A scene, and the spot of each of its tiles."""


@dataclass(frozen=True)
class Backdrop:
    """A scene that chips may be cut from, or that is shown beside them."""

    files: Match
    outline: Outline


def backdrops(sources: Sequence[Address]) -> list[Backdrop]:
    """The newest first, and of those without a date the last named."""
    found = []
    for name, acquisition in (named for source in sources for named in find(source, deep=True)):
        with open_bands(acquisition) as bands:
            (outline,), taken = outlines(bands.grid, [bands.grid.whole]), date_of(name, bands)
        if outline is None:
            raise ImageryError(f"{bands.name} is not georeferenced, so no point lies on it.")
        dated = acquisition.model_copy(update={"taken": taken})
        found.append(Backdrop(Match(name, (dated,)), outline))
    return sorted(found, key=lambda each: each.files.dates[0].taken or date.min)[::-1]


def cut(
    scenes: Sequence[Backdrop], spots: Sequence[Spot], settings: Settings, progress: Progress
) -> Iterator[Cut]:
    """Each spot from the first scene that has data there. Every scene is given, if only to show."""
    left = list(spots)
    for done, backdrop in enumerate(scenes, 1):
        for each, baseline in with_baselines([backdrop.files]):
            by_window = defaultdict(list)
            for spot, window in zip(left, _windows(each.scene.grid, left, settings), strict=True):
                if each.scene.grid.whole.contains(window):
                    by_window[window].append(spot)
            windows = [
                w for w in sorted(by_window, key=lambda w: (w.top, w.left)) for _ in by_window[w]
            ]
            found = survey(each, baseline, windows, settings.imagery.display_bands)
            found = replace(found, tiles=[tile for tile in found.tiles if not tile.has_gaps])
            taken = [by_window[tile.window].pop() for tile in found.tiles]
            left = list({*left} - {*taken})
            yield found, taken
        progress(done / len(scenes))


def chips_in(source: Address) -> list[Match]:
    """Named by their stems, after their folders where each class's are numbered from 1."""
    found = [Match(name, (image,), by_stem=True) for name, image in find(source, deep=True)]
    if len({files.name.casefold() for files in found}) == len(found):
        return found
    return [replace(files, name=f"{files.paths[0].parent.name}-{files.name}") for files in found]


def whole(
    matches: Sequence[Match], legend: Legend, settings: Settings, progress: Progress
) -> Iterator[Cut]:
    """A chip in a folder that is named after a class is proposed as that."""
    for done, (each, baseline) in enumerate(with_baselines(matches), 1):
        grid = each.scene.grid
        if max(grid.width, grid.height) > LARGEST:
            raise ImageryError(
                f"{each.scene.name} is too large for a chip. Cut it with --map or --points."
            )
        found = survey(each, baseline, [grid.whole], settings.imagery.display_bands)
        centre = tuple(np.mean(found.outline, axis=0).tolist()) if found.outline else None
        proposed = legend.number_of(Path(each.scene.name).parent.name)
        yield found, [Spot(each.files.name, centre, proposed)] * len(found.tiles)
        progress(done / len(matches))


def width_in_metres(grid: Grid, window: Window) -> float | None:
    if not grid.is_on_earth:
        return None
    corner = grid.crop(window._replace(width=2, height=2))
    return window.width * float(PixelAreas(corner).of(corner.whole).mean() ** 0.5)


def _windows(grid: Grid, spots: Sequence[Spot], settings: Settings) -> Iterator[Window]:
    pixel = width_in_metres(grid, Window(grid.width // 2, grid.height // 2, 1, 1)) or 1
    side = int(np.clip(round(settings.chips.metres / pixel), SMALLEST, LARGEST))
    placed = reproject(np.reshape([spot.position for spot in spots], (-1, 2)), DEGREES, grid.crs)
    for x, y in np.nan_to_num(placed, posinf=-1e9).tolist():
        column, row = ~grid.transform @ (x, y)
        yield Window(round(column - side / 2), round(row - side / 2), side, side)
