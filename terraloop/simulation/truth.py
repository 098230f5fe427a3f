"""A simulated annotator cannot see, and so looks up the truth."""

from collections.abc import Mapping
from pathlib import Path

from campaign.schema import Tile
from imagery.masks import Mask
from imagery.scene import open_scene
from sync.loop import Loop
from sync.tiles import acquisitions_of, window_of


def true_mask(loop: Loop, tile: Tile, truth: Mapping[str, Path]) -> Mask:
    """`truth` is each scene's mask, by the scene's name."""
    with (
        open_scene(acquisitions_of(loop, tile.scene)) as scene,
        loop.kind.open_mask(truth[tile.scene.name], scene, loop.kind.classes) as mask,
    ):
        return mask.read(window_of(tile))
