"""Labelled folders: `{train,val,test}/{A,B,label}`, `{image,label}`, or one for each class."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imagery.class_maps import MOST_CLASSES, count_classes, open_labels
from imagery.masks import NODATA
from imagery.matching import match
from imagery.scene import open_scene
from ml_backend.errors import ModelError
from ml_backend.progress import Progress, quietly
from ml_backend.samples import Sample

DATE_FOLDERS = (("A", "B"), ("image",))
LABEL_FOLDER = "label"
MANIFEST = "manifest.json"
LAYOUT_NAMES = {"a", "b", "image", "images", LABEL_FOLDER, "labels", "mask", "masks"}
TILE_SIZE = 256


@dataclass(frozen=True)
class Dataset:
    folders: Mapping[str, Sequence[Path]]  # Of each split that it has: the dates, then the labels.
    classes: int
    legend: tuple[str, ...] = ()  # Of chips, whose folders are their classes'.

    @classmethod
    def open(cls, root: Path, *others: str) -> "Dataset":
        """`train`, which it must have, and those of the other splits that it has."""
        if not root.is_dir():
            raise ModelError(f"{root} is not a folder. Name one that holds train/A, B and label.")
        splits = _subfolders(root)
        if "train" not in splits:
            raise ModelError(f"{root} has no training images. Put them in train/A, B and label.")
        splits = {name: splits[name] for name in ("train", *others) if name in splits}
        if not _subfolders(splits["train"]).keys() & LAYOUT_NAMES:
            return cls._of_chips(splits)
        folders = {name: _parts(split) for name, split in splits.items()}
        labels = [files.paths[-1] for parts in folders.values() for files in match(parts)]
        return cls(folders, count_classes(labels))

    @classmethod
    def _of_chips(cls, splits: Mapping[str, Path]) -> "Dataset":
        found = {name: _subfolders(split) for name, split in splits.items()}
        own = sorted((p.name for each in found.values() for p in each.values()), key=str.lower)
        names: dict[str, str] = {}
        for name in (*_exported_legend(splits["train"].parent), *own):
            names.setdefault(class_folder(name).lower(), name)
        if not 2 <= len(found["train"]) <= len(names) <= MOST_CLASSES:
            raise ModelError(
                f"{splits['train']} is not laid out for training. Give it the folders A, B and "
                f"label, or one folder of chips for each of 2 to {MOST_CLASSES} classes."
            )
        folders = {name: list(classes.values()) for name, classes in found.items()}
        return cls(folders, len(names), tuple(names.values()))

    def _read_chips(self, split: str, progress: Progress) -> Iterator[Sample]:
        folders, keys = (
            self.folders.get(split, ()),
            [class_folder(name).lower() for name in self.legend],
        )
        for done, folder in enumerate(folders, 1):
            label = np.full((1, 1), keys.index(class_folder(folder.name).lower()), np.uint8)
            for files in match([folder]):
                with open_scene(files.dates) as scene:
                    yield Sample(scene.read(), label)
            progress(done / len(folders))

    def read(self, split: str, progress: Progress = quietly) -> list[Sample]:
        """The labelled tiles of a split, or none if there is no such split."""
        if self.legend:
            return list(self._read_chips(split, progress))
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


def class_folder(name: str) -> str:
    return re.sub(r"[^\w +-]", "_", name)[:100]


def _exported_legend(root: Path) -> list[str]:
    """The classes in their campaign's order, if these folders are its export."""
    try:
        return list(json.loads((root / MANIFEST).read_bytes())["legend"].values())
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []


def _parts(split: Path) -> list[Path]:
    folders = _subfolders(split)
    for dates in DATE_FOLDERS:
        names = [name.lower() for name in (*dates, LABEL_FOLDER)]
        if set(names) <= folders.keys():
            return [folders[name] for name in names]
    raise ModelError(f"{split} is not laid out for training. Give it the folders A, B and label.")


def _subfolders(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.glob("[!.]*") if path.is_dir()}
