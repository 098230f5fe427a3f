"""Labelled folders: `{train,val,test}/{A,B,label}`, or `{image,label}` for one date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from imagery.class_maps import count_classes, open_labels
from imagery.masks import NODATA
from imagery.matching import match
from imagery.scene import open_scene
from ml_backend.errors import ModelError
from ml_backend.progress import Progress, quietly
from ml_backend.samples import Sample

DATE_FOLDERS = (("A", "B"), ("image",))
LABEL_FOLDER = "label"
TILE_SIZE = 256


@dataclass(frozen=True)
class Dataset:
    folders: Mapping[str, Sequence[Path]]  # Of each split that it has: the dates, then the labels.
    classes: int

    @classmethod
    def open(cls, root: Path, *others: str) -> "Dataset":
        """`train`, which it must have, and those of the other splits that it has."""
        if not root.is_dir():
            raise ModelError(f"{root} is not a folder. Name one that holds train/A, B and label.")
        splits = _subfolders(root)
        if "train" not in splits:
            raise ModelError(f"{root} has no training images. Put them in train/A, B and label.")
        folders = {name: _parts(splits[name]) for name in ("train", *others) if name in splits}
        labels = [files.paths[-1] for parts in folders.values() for files in match(parts)]
        return cls(folders, count_classes(labels))

    def read(self, split: str, progress: Progress = quietly) -> list[Sample]:
        """The labelled tiles of a split, or none if there is no such split."""
        scenes = match(self.folders[split]) if split in self.folders else []
        samples = []
        for done, files in enumerate(scenes, 1):
            with (
                open_scene(files.dates[:-1]) as scene,
                open_labels(files.paths[-1], self.classes, scene) as mask,
            ):
                windows = scene.tiles(TILE_SIZE)
                samples += [Sample.of(scene.read(window), mask.read(window)) for window in windows]
            progress(done / len(scenes))
        return [sample for sample in samples if (sample.mask != NODATA).any()]


def _parts(split: Path) -> list[Path]:
    folders = _subfolders(split)
    for dates in DATE_FOLDERS:
        names = [name.lower() for name in (*dates, LABEL_FOLDER)]
        if set(names) <= folders.keys():
            return [folders[name] for name in names]
    raise ModelError(f"{split} is not laid out for training. Give it the folders A, B and label.")


def _subfolders(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
