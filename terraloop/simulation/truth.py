"""A simulated annotator cannot see, and so looks up the truth."""

from collections.abc import Mapping
from pathlib import Path

from campaign.schema import Tile
from imagery.class_maps import open_labels
from imagery.masks import Mask
from imagery.scene import open_scene
from sync.loop import Loop
from sync.tiles import window_of


def true_mask(loop: Loop, tile: Tile, truth: Mapping[str, Path]) -> Mask:
    """`truth` is each scene's mask, by the scene's name."""
    classes = len(loop.kind.learned.legend)
    with (
        open_scene([loop.campaign.folder / path for path in tile.scene.paths]) as scene,
        open_labels(truth[tile.scene.name], classes, scene.dates[0]) as mask,
    ):
        return mask.read(window_of(tile))
