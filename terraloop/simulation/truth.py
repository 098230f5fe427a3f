"""A simulated annotator cannot see, and so looks up the truth."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from campaign.schema import Entry, Tile
from imagery.masks import Mask
from imagery.scene import open_scene
from sync.loop import Loop
from sync.tiles import acquisitions_of, window_of


def true_value(loop: Loop, entry: Entry, truth: Mapping[str, Path]) -> Mask:
    """A mask, or for a chip whether it is mostly of the class that is proposed."""
    mask = true_mask(loop, entry.tile, truth)
    if entry.proposed is None:
        return mask
    return np.full((1, 1), np.mean(mask == entry.proposed) > 0.5, np.uint8)


def true_mask(loop: Loop, tile: Tile, truth: Mapping[str, Path]) -> Mask:
    """`truth` is each scene's mask, by the scene's name."""
    with (
        open_scene(acquisitions_of(loop, tile.scene)) as scene,
        loop.kind.open_mask(truth[tile.scene.name], scene, loop.kind.classes) as mask,
    ):
        return mask.read(window_of(tile))
