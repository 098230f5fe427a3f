"""Which files belong together."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from imagery import vectors
from imagery.acquisition import Acquisition, Address, shown
from imagery.errors import ImageryError
from imagery.finding import SUFFIXES, Named, find, is_folder
from imagery.grid import Grid

LARGEST_CHIP = 512
_CHIP_NAME = re.compile(r"(.+?)[_-][a-z]?(\d+)[_-][a-z]?(\d+)")


@dataclass(frozen=True)
class Match:
    """The images of one place, in the order of the arguments that they came from."""

    name: str
    dates: tuple[Acquisition, ...]
    by_stem: bool = False  # Whether it is one of those that folders make.
    about: Mapping[str, object] | None = field(default=None, compare=False)  # Of a photo.

    @property
    def paths(self) -> list[Path]:
        """For images that are one local file each."""
        return [Path(date.files[0]) for date in self.dates]

    def is_chip(self, grid: Grid) -> bool:
        """Whether it was cut from a larger scene, and aligned, by someone else."""
        return self.by_stem and max(grid.width, grid.height) <= LARGEST_CHIP


def images_in(folder: Path, suffixes: Collection[str] = SUFFIXES) -> dict[str, Path]:
    """A folder's images by stem, without regard to letter case."""
    paths = [p for p in sorted(folder.iterdir()) if p.suffix.lower() in suffixes]
    found = _by_stem((p.stem, Acquisition.of(p)) for p in paths if not p.name.startswith("."))
    if not found:
        raise ImageryError(
            f"{folder} holds no images. Name a folder of GeoTIFF, PNG or JPEG files."
        )
    return {stem: Path(image.files[0]) for stem, (_, image) in found.items()}


def match(sources: Sequence[Address]) -> list[Match]:
    """One match of several images, or one for each stem of several folders."""
    found = [find(source) for source in sources]
    # A folder that holds just one scene's band files stands for that scene.
    are_lists = [
        is_folder(source) and (len(images) > 1 or len(images[0][1].files) == 1)
        for source, images in zip(sources, found, strict=True)
    ]
    if not any(are_lists):
        return [Match(found[0][0][0], tuple(images[0][1] for images in found))]
    if files := [source for source in sources if not is_folder(source)]:
        raise ImageryError(
            f"{sources[are_lists.index(True)]} is a folder of images and {shown(files[0])} is one "
            "image. Give files only, or folders only."
        )
    folders = list(map(_by_stem, found))
    everything = {stem: named for images in reversed(folders) for stem, named in images.items()}
    for source, images in zip(sources, folders, strict=True):
        if lonely := sorted(everything.keys() - images.keys()):
            others = f", nor do {len(lonely) - 1} more files" if len(lonely) > 1 else ""
            raise ImageryError(
                f"{everything[lonely[0]][1].files[0]} has no file of the same name in "
                f"{source}{others}. Add what is missing, or move the odd files away."
            )
    return [
        Match(name, tuple(images[stem][1] for images in folders), by_stem=True)
        for stem, (name, _) in folders[0].items()
    ]


def masks_for(matches: Sequence[Match], source: Path) -> dict[str, Path]:
    """The mask for each match that has one, by the match's name."""
    if not source.exists():
        raise ImageryError(f"{source} does not exist. Check the path.")
    # Pairs that were made by date may show one place at several times.
    covers_all = len(matches) == 1 or (vectors.is_vector(source) and matches[0].by_stem)
    if source.is_file() and covers_all:
        return {found.name: source for found in matches}
    masks = {source.stem.casefold(): source}
    if source.is_dir():
        masks = images_in(source, SUFFIXES | vectors.SUFFIXES - {".json", ".zip"})
    found = {m.name: masks[m.name.casefold()] for m in matches if m.name.casefold() in masks}
    if not found:
        raise ImageryError(
            f"No mask in {source} is named like an image. "
            f"Give each mask its image's name, such as {matches[0].name}.png."
        )
    return found


def parent_scene(name: str) -> str | None:
    """The scene that a chip was cut from, where its name ends in a position: `paris_256_512`."""
    return position[0] if (position := chip_position(name)) else None


def chip_position(name: str) -> tuple[str, int, int] | None:
    found = _CHIP_NAME.fullmatch(name)
    return (found[1], int(found[2]), int(found[3])) if found else None


def _by_stem(images: Iterable[Named]) -> dict[str, Named]:
    found: dict[str, Named] = {}
    for name, image in images:
        if (other := found.setdefault(name.casefold(), (name, image))[1]) != image:
            raise ImageryError(
                f"{other.files[0]} and {image.files[0]} have the same name. Remove one of them."
            )
    return found
