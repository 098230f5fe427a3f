"""A map's cells at every zoom. Each is made of the four below it, and kept.

A cell of a large scene takes more than one request to make. Each request does what its time allows
and gives what there is so far, so the picture fills in while someone is looking at it.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from time import monotonic

from PIL import Image

from campaign.files import write_whole
from imagery.grid import Window
from sync.views.layers import Layers, Pictures
from sync.views.sheets import Sheet

SIDE = 1024
SECONDS = 1.5


@dataclass(frozen=True)
class Cell:
    level: int  # Each halves the size.
    column: int
    row: int

    @property
    def window(self) -> Window:
        span = SIDE << self.level
        return Window(self.column * span, self.row * span, span, span)

    def is_on(self, sheet: Sheet) -> bool:
        is_inside = self.window.left < sheet.width and self.window.top < sheet.height
        return is_inside and self.level <= top_level(sheet)


def top_level(sheet: Sheet) -> int:
    """The one at which a single cell holds it all."""
    return ((max(sheet.width, sheet.height) - 1) // SIDE).bit_length()


def encoded(picture: Image.Image, *, exact: bool) -> bytes:
    file = io.BytesIO()
    picture.save(file, "WEBP", lossless=exact, quality=20 if exact else 85, method=0)
    return file.getvalue()


class Pyramid:
    """`names` are those of the `layers`, and `folder` is theirs on this sheet."""

    def __init__(self, sheet: Sheet, layers: Layers, names: Sequence[str], folder: Path) -> None:
        self._sheet, self._layers, self._names, self._folder = sheet, layers, names, folder
        self._deadline: float | None = None  # It starts with the first drawing, so there is one.

    def get(self, cell: Cell, name: str) -> tuple[bytes, bool]:
        """As WebP, and whether it is complete."""
        stamp = self._layers.stamp(cell.window)
        if stamp and (kept := self._kept(cell, name, stamp)):
            return kept, True
        pictures, is_complete = self._made(cell, stamp, keep=True)
        kept = self._kept(cell, name, stamp) if stamp and is_complete else None
        return kept or _encoded(name, pictures.get(name) or _blank(1)), is_complete

    def _made(self, cell: Cell, stamp: str | None, *, keep: bool) -> tuple[Pictures, bool]:
        if stamp is None:
            return {}, True
        if cell.level:
            pictures, is_complete = self._joined(cell)
        else:
            self._deadline = self._deadline or monotonic() + SECONDS
            pictures, is_complete = self._layers.draw(cell.window), True
        for name in self._names if keep and is_complete else ():
            for stale in self._folder.glob(self._path(cell, name, "*").name):
                stale.unlink(missing_ok=True)
            content = _encoded(name, pictures.get(name) or _blank(SIDE))
            write_whole(self._path(cell, name, stamp), content)
        return pictures, is_complete

    def _joined(self, cell: Cell) -> tuple[Pictures, bool]:
        pictures, is_complete = {name: _blank(SIDE) for name in self._names}, True
        for down, right in product((0, 1), repeat=2):
            part = Cell(cell.level - 1, 2 * cell.column + right, 2 * cell.row + down)
            found, is_whole = self._part(part) if part.is_on(self._sheet) else ({}, True)
            is_complete &= is_whole
            for name in found.keys() & pictures.keys():
                pictures[name].paste(found[name].reduce(2), (right * SIDE // 2, down * SIDE // 2))
        return pictures, is_complete

    def _part(self, cell: Cell) -> tuple[Pictures, bool]:
        """The finest are too many to keep, so the four of one cell are always made together."""
        stamp = self._layers.stamp(cell.window)
        kept = {name: self._kept(cell, name, stamp) for name in self._names} if stamp else {}
        if all(kept.values()):
            opened = {name: Image.open(io.BytesIO(each)) for name, each in kept.items() if each}
            return {name: each.convert("RGBA") for name, each in opened.items()}, True
        if cell.level and self._deadline and monotonic() > self._deadline:
            return {}, False
        return self._made(cell, stamp, keep=cell.level > 0)

    def _kept(self, cell: Cell, name: str, stamp: str) -> bytes | None:
        try:
            return self._path(cell, name, stamp).read_bytes()
        except FileNotFoundError:
            return None

    def _path(self, cell: Cell, name: str, stamp: str) -> Path:
        return self._folder / f"{name}-{cell.level}-{cell.column}-{cell.row}-{stamp}.webp"


def _encoded(name: str, picture: Image.Image) -> bytes:
    return encoded(picture, exact=not name.isdecimal())


def _blank(side: int) -> Image.Image:
    return Image.new("RGBA", (side, side))
