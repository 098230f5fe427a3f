"""What a map shows: one scene, or side by side the tiles of scenes that are one tile each."""

import math
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Integer, Select, SQLColumnExpression, cast, func, select
from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Entry, Scene, Tile
from imagery.grid import Window
from sync.loop import Loop

GAP = 1.04  # From one tile to the next, side by side.
LARGEST_TILE = 2048  # A side. A tile is found by its corner, which is at most this far off.
ASPECT = 1.6


@dataclass(frozen=True)
class Sheet:
    scene: Scene | None
    question: str
    width: int
    height: int
    left: SQLColumnExpression[int]  # Of a tile, on the sheet.
    top: SQLColumnExpression[int]
    row: tuple[int, int] = 0, 0  # Side by side, its height and how many tiles it holds.

    @classmethod
    def of(cls, loop: Loop, session: Session, scene: Scene | None) -> "Sheet":
        question = loop.kind.learned.name
        if scene:
            ends = func.max(Tile.left + Tile.width), func.max(Tile.top + Tile.height)
            theirs = select(*ends).where(Tile.scene_id == scene.id)
            width, height = session.execute(theirs).one()
            return cls(scene, question, width or 1, height or 1, Tile.left, Tile.top)
        sizes = select(func.max(Tile.id), func.max(Tile.width), func.max(Tile.height))
        sizes = sizes.join(Entry).where(Entry.question == question)
        count, width, height = (n or 1 for n in session.execute(sizes).one())
        width, height = math.ceil(width * GAP), math.ceil(height * GAP)
        columns = math.ceil(math.sqrt(count * ASPECT * height / width))
        left, top = (
            (Tile.id - 1) % columns * width,
            cast((Tile.id - 1) // columns, Integer) * height,
        )
        return cls(
            None,
            question,
            columns * width,
            -(-count // columns) * height,
            left,
            top,
            (height, columns),
        )

    def tiles(self, window: Window, *columns: Any) -> Select[*tuple[Any, ...]]:
        """Those that reach into the window, each as its left, top and the `columns`."""
        rows = select(self.left, self.top, *columns).select_from(Tile).join(Entry)
        return rows.where(Entry.question == self.question, *self._within(window))

    def entry_at(self, session: Session, x: int, y: int) -> int | None:
        found = session.execute(self.tiles(Window(x, y, 1, 1), Entry.id).order_by(Entry.id)).first()
        return found[-1] if found else None

    def _within(self, window: Window) -> list[ColumnElement[bool]]:
        conditions = [
            self.top.between(window.top - LARGEST_TILE, window.top + window.height - 1),
            self.top + Tile.height > window.top,
            self.left < window.left + window.width,
            self.left + Tile.width > window.left,
        ]
        if self.scene:
            return [Tile.scene_id == self.scene.id, *conditions]
        height, columns = self.row
        first, last = (y // height for y in (window.top, window.top + window.height))
        return [Tile.id.between(first * columns + 1, (last + 1) * columns), *conditions]


def is_patchwork(loop: Loop, session: Session) -> bool:
    """Whether imagery came cut into tiles already, so that a scene alone would show little."""
    scenes = session.scalar(select(func.max(Scene.id))) or 0
    asked = select(Entry.id).filter_by(question=loop.kind.learned.name)
    tiles = queries.count_up_to(session, asked, 2 * scenes)
    return scenes > 1 and tiles < 2 * scenes
