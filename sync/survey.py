"""Reading new imagery once: its tiles, how to show it, and the order to start in."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

from imagery.difference import Moments, difference_scores, moments
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.masks import open_mask
from imagery.matching import Match, parent_scene
from imagery.outlines import Outline, outline
from imagery.render import Stretch, fit_stretches
from imagery.scene import Layout, open_scene
from ml_backend.progress import Progress

TILE_SIZES = (256, 128, 64)
FEWEST_TILES = 16


@dataclass(frozen=True)
class SurveyedTile:
    window: Window
    outline: Outline | None
    has_gaps: bool
    moments: Moments


@dataclass(frozen=True)
class Survey:
    files: Match
    layout: Layout
    stretches: list[Stretch]
    tiles: list[SurveyedTile]


def fitting_tile_size(scenes: Sequence[Match]) -> int:
    """The usual size, or less if these are all that a campaign has and would make too few tiles."""
    if len(scenes) != 1:
        return TILE_SIZES[0]
    with open_scene(scenes[0].paths) as scene:
        enough = (size for size in TILE_SIZES if len(scene.grid.tiles(size)) >= FEWEST_TILES)
        return next(enough, TILE_SIZES[-1])


def survey(
    files: Match,
    masks: Sequence[Path],
    tile_size: int,
    display_bands: Sequence[int],
    progress: Progress,
) -> Survey:
    """Tiles without data are left out. `masks` are only checked, so that they fail early."""
    with open_scene(files.paths) as scene:
        for path in masks:
            with open_mask(path, scene.dates[0]):
                pass
        tiles = []
        windows = scene.grid.tiles(tile_size)
        for done, window in enumerate(windows, 1):
            pixels = scene.read(window)
            if pixels.valid.any():
                tiles.append(
                    SurveyedTile(
                        window,
                        outline(scene.grid.crop(window)),
                        not pixels.valid.all(),
                        moments(pixels),
                    )
                )
            progress(done / len(windows))
        stretches = fit_stretches(scene, display_bands) if tiles else []
        return Survey(files, pixels.layout, stretches, tiles)


def check_usable(surveys: Sequence[Survey], layout: Layout | None) -> None:
    """`layout` is that of the imagery which the campaign has already."""
    if surveys and not any(found.tiles for found in surveys):
        raise ImageryError(
            f"{' and '.join(map(str, surveys[0].files.paths))} have no pixel with data in both. "
            "Check that they show the same place, and their nodata tags."
        )
    for found in surveys:
        layout = layout or found.layout
        if found.layout != layout:
            raise ImageryError(
                f"{found.files.paths[0]} is one of {found.layout}, but the rest are {layout}. "
                "One model reads them all: convert it, or give it a campaign of its own."
            )


def differences(surveys: Sequence[Survey]) -> list[float]:
    """Each tile's image-difference score, standardised over the scene that it came from."""
    tiles = [tile for found in surveys for tile in found.tiles]
    groups = defaultdict(list)
    for index, scene in enumerate(groupings(surveys)[0]):
        groups[scene].append(index)
    # A chip that is alone has nothing to be standardised over but the other such chips.
    alone = [group[0] for group in groups.values() if len(group) == 1]
    scores: dict[int, float] = {}
    for group in [g for g in groups.values() if len(g) > 1] + ([alone] if alone else []):
        scores |= zip(group, difference_scores([tiles[i].moments for i in group]), strict=True)
    return [float(scores[index]) for index in range(len(tiles))]


def groupings(surveys: Sequence[Survey]) -> list[list[Hashable]]:
    """Each tile's scene, then its file, then its block of 2 x 2 tiles.

    Change comes in clusters, so a few larger blocks would often hold none.
    """
    tiles = [(found.files.name, tile.window) for found in surveys for tile in found.tiles]
    return [
        [parent_scene(name) or name for name, _ in tiles],
        [name for name, _ in tiles],
        [(name, round(w.left / w.width) // 2, round(w.top / w.height) // 2) for name, w in tiles],
    ]
