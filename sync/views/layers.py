"""The layers of a map, drawn for one window of a sheet."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from PIL import Image, ImageDraw
from sqlalchemy import func
from sqlalchemy.orm import Session, joinedload

from campaign.schema import Entry, Label, Tile
from campaign.states import Role, Stage
from imagery.errors import ImageryError
from imagery.grid import Window
from sync.loop import Loop
from sync.tiles import open_source, read_tiles
from sync.views import tiles
from sync.views.sheets import Sheet

Pictures = Mapping[str, Image.Image]

STATUS_COLOURS = {
    Stage.HELD: "#64748b",
    Stage.FRESH: "#cbd5e1",
    Stage.DOUBTFUL: "#38bdf8",
    Stage.STALLED: "#f97316",
    Stage.UNREADABLE: "#ef4444",
    Stage.REVIEW: "#a78bfa",
    Stage.SETTLED: "#10b981",
    Role.GOLD: "#facc15",
}
OUTLINED_FROM = 12  # Pixels a side.


class Layers(Protocol):
    """Those that are drawn together, since they share the costly part."""

    def stamp(self, window: Window) -> str | None:
        """Differs once they would look different. None if there is nothing to draw."""

    def draw(self, window: Window) -> Pictures: ...


@dataclass(frozen=True)
class _OnSheet:
    loop: Loop
    session: Session
    sheet: Sheet

    def _entries(self, window: Window) -> dict[Entry, tuple[int, int]]:
        rows = self.sheet.tiles(window, Entry).options(joinedload(Entry.tile))
        return {entry: (left, top) for left, top, entry in self.session.execute(rows)}

    def _count(self, window: Window) -> int:
        rows = self.sheet.tiles(window).with_only_columns(func.count())
        return self.session.scalar(rows) or 0


class Imagery(_OnSheet):
    """Named by the date's number."""

    def stamp(self, window: Window) -> str | None:
        if scene := self.sheet.scene:
            return _digest(scene.dates, scene.stretches, self.sheet.width, self.sheet.height)
        return _digest(self.sheet.width, count) if (count := self._count(window)) else None

    def draw(self, window: Window) -> Pictures:
        if row := self.sheet.scene:
            with open_source(self.loop, row) as scene:
                pixels = scene.read(scene.grid.nearest(window))
            parts = [
                (str(n), each, window[:2]) for n, each in enumerate(tiles.rendered(pixels, row))
            ]
            return _pasted(window, parts)
        places, failures = self._entries(window), list[ImageryError]()
        parts = [
            (str(date), each, places[entry])
            for entry, pixels, _ in read_tiles(self.loop, places, failures)
            for date, each in enumerate(tiles.rendered(pixels, entry.tile.scene))
        ]
        if failures:
            raise failures[0]
        return _pasted(window, parts)


class Labels(_OnSheet):
    def stamp(self, window: Window) -> str | None:
        rows = self.sheet.tiles(window).join(Label)
        count, newest = self.session.execute(
            rows.with_only_columns(func.count(), func.max(Label.serial))
        ).one()
        looks = tiles.colours(self.loop), self.sheet.width
        return _digest(count, newest, *looks) if count else None

    def draw(self, window: Window) -> Pictures:
        rows = self.sheet.tiles(window, Entry, Label.value).join(Label)
        return _pasted(
            window,
            (
                ("labels", _fitted(tiles.labelled(self.loop, entry, value), entry), (left, top))
                for left, top, entry, value in self.session.execute(
                    rows.options(joinedload(Entry.tile))
                )
            ),
        )


@dataclass(frozen=True)
class Predictions(_OnSheet):
    models: tiles.Models
    version: int

    def stamp(self, window: Window) -> str | None:
        count = self._count(window) if self.version else 0
        looks = tiles.colours(self.loop), self.sheet.width
        return _digest(count, self.version, *looks) if count else None

    def draw(self, window: Window) -> Pictures:
        places = self._entries(window)
        return _pasted(
            window,
            (
                (name, _fitted(each, entry), places[entry])
                for entry, said in self.models.predict(self.loop, self.version, places)
                for name, each in (
                    ("prediction", tiles.drawing(self.loop, said.mask)),
                    ("uncertainty", tiles.doubt(said)),
                )
            ),
        )


def status(session: Session, sheet: Sheet, window: Window, step: int) -> Image.Image:
    """Each tile in the colour of what it waits for, `step` times smaller. It needs no pixels."""
    picture = Image.new("RGBA", (window.width // step, window.height // step))
    pen = ImageDraw.Draw(picture)
    rows = sheet.tiles(window, Tile.width, Tile.height, Entry.stage, Entry.role)
    for left, top, width, height, stage, role in session.execute(rows):
        colour = STATUS_COLOURS[role if role == Role.GOLD else stage]
        x, y = left - window.left, top - window.top
        box = x // step, y // step, (x + width - 1) // step, (y + height - 1) // step
        is_large = width >= OUTLINED_FROM * step
        fill = colour + ("11" if stage == Stage.FRESH else "40" if is_large else "bb")
        edge = colour + ("55" if stage == Stage.FRESH else "ff")
        pen.rectangle(box, fill, edge if is_large else None)
    return picture


def _fitted(overlay: Image.Image, entry: Entry) -> Image.Image:
    return overlay.resize((entry.tile.width, entry.tile.height), Image.Resampling.NEAREST)


def _pasted(window: Window, parts: Iterable[tuple[str, Image.Image, tuple[int, ...]]]) -> Pictures:
    pictures: dict[str, Image.Image] = {}
    for name, part, (left, top) in parts:
        if name not in pictures:
            pictures[name] = Image.new("RGBA", (window.width, window.height))
        pictures[name].paste(part, (left - window.left, top - window.top))
    return pictures


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
