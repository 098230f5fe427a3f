"""Which files belong together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from imagery.errors import ImageryError

SUFFIXES = {".bmp", ".img", ".jp2", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".vrt", ".webp"}
_CHIP_NAME = re.compile(r"(.+?)[_-][a-z]?\d+[_-][a-z]?\d+")


@dataclass(frozen=True)
class Match:
    """The files of one place, in the order of the arguments that they came from."""

    name: str
    paths: tuple[Path, ...]


def images_in(folder: Path) -> dict[str, Path]:
    """A folder's images by stem, without regard to letter case."""
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("."):
            other = found.setdefault(path.stem.casefold(), path)
            if other != path:
                raise ImageryError(f"{other} and {path} have the same name. Remove one of them.")
    if not found:
        raise ImageryError(
            f"{folder} holds no images. Name a folder of GeoTIFF, PNG or JPEG files."
        )
    return found


def match(sources: Sequence[Path]) -> list[Match]:
    """One match of several files, or one for each stem of several folders."""
    _check_alike(sources)
    if sources[0].is_file():
        return [Match(sources[0].stem, tuple(sources))]
    folders = [images_in(source) for source in sources]
    everything = {stem: path for images in reversed(folders) for stem, path in images.items()}
    for source, images in zip(sources, folders, strict=True):
        if lonely := sorted(everything.keys() - images.keys()):
            others = f", nor do {len(lonely) - 1} more files" if len(lonely) > 1 else ""
            raise ImageryError(
                f"{everything[lonely[0]]} has no file of the same name in {source}{others}. "
                "Add what is missing, or move the odd files away."
            )
    return [
        Match(path.stem, tuple(images[stem] for images in folders))
        for stem, path in folders[0].items()
    ]


def masks_for(matches: Sequence[Match], source: Path) -> dict[str, Path]:
    """The mask for each match that has one, by the match's name."""
    _check_alike([source])
    if source.is_file() and len(matches) == 1:
        return {matches[0].name: source}
    masks = images_in(source) if source.is_dir() else {source.stem.casefold(): source}
    found = {m.name: masks[m.name.casefold()] for m in matches if m.name.casefold() in masks}
    if not found:
        raise ImageryError(
            f"No mask in {source} is named like an image. "
            f"Give each mask its image's name, such as {matches[0].name}.png."
        )
    return found


def parent_scene(name: str) -> str | None:
    """The scene that a chip was cut from, where its name ends in a position: `paris_256_512`."""
    found = _CHIP_NAME.fullmatch(name)
    return found[1] if found else None


def _check_alike(sources: Sequence[Path]) -> None:
    for source in sources:
        if not source.exists():
            raise ImageryError(f"{source} does not exist. Check the path.")
        if source.is_dir() != sources[0].is_dir():
            raise ImageryError(
                f"One of {sources[0]} and {source} is a folder and the other a file. "
                "Give files only, or folders only."
            )
