"""Labelled tiles to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imagery.masks import NODATA, Mask, open_mask
from imagery.matching import Match, match
from imagery.scene import Pixels, open_scene
from ml_backend.errors import ModelError

DATE_FOLDERS = (("A", "B"), ("image",))
LABEL_FOLDER = "label"
TILE_SIZE = 256


@dataclass(frozen=True)
class Sample:
    pixels: Pixels
    mask: Mask

    @classmethod
    def of(cls, pixels: Pixels, mask: Mask) -> "Sample":
        """A sample whose mask says nothing where the imagery holds no data."""
        return cls(pixels, np.where(pixels.valid, mask, np.uint8(NODATA)))


def list_split(dataset: Path, split: str) -> list[Match]:
    """The files under `split/{A,B,label}` or `split/{image,label}`; none if there is no split."""
    if not dataset.is_dir():
        raise ModelError(f"{dataset} is not a folder. Name one that holds train/A, B and label.")
    root = _subfolders(dataset).get(split)
    if root is None:
        return []
    folders = _subfolders(root)
    for dates in DATE_FOLDERS:
        names = [name.lower() for name in (*dates, LABEL_FOLDER)]
        if set(names) <= folders.keys():
            return match([folders[name] for name in names])
    raise ModelError(f"{root} is not laid out for training. Give it the folders A, B and label.")


def read_samples(files: Match) -> Iterator[Sample]:
    """The labelled tiles of one scene, whose last file is its mask."""
    *images, label = files.paths
    with open_scene(images) as scene, open_mask(label, scene.dates[0]) as mask:
        for window in scene.grid.tiles(TILE_SIZE):
            sample = Sample.of(scene.read(window), mask.read(window))
            if (sample.mask != NODATA).any():
                yield sample


def _subfolders(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
