"""Looking tiles up: a page of those that match, or one with everything that is known of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, joinedload

from campaign import queries
from campaign.schema import Answer, Entry, Label, Tile
from campaign.states import Purpose, Role, Stage
from quality_plugins.accuracy import Accuracy

PAGE = 48
Order = Literal["next", "changed", "confidence", "name"]


class Search(BaseModel, frozen=True):
    name: str = Field(default="", max_length=255, pattern=r"^[^\x00]*$")
    question: str = Field(max_length=255, pattern=r"^[^\x00]*$")
    stage: Stage | None = None
    role: Role | None = None
    annotator: int | None = Field(default=None, ge=1, lt=2**31)
    order: Order = "name"
    page: int = Field(default=1, ge=1, lt=2**24)

    def narrowed(self, rows: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        """`rows` select from entries."""
        which: list[ColumnElement[bool]] = [Entry.question == self.question]
        if self.name.strip():
            is_named = Tile.name.icontains(self.name.strip(), autoescape=True)
            which.append(Entry.tile_id.in_(select(Tile.id).where(is_named)))
        if self.stage:
            which.append(Entry.stage == self.stage)
        if self.role:
            which.append(Entry.role == self.role)
        if self.annotator:
            theirs = Answer.annotator_id == self.annotator, Answer.counts
            which.append(Entry.id.in_(select(Answer.entry_id).where(*theirs)))
        if self.order == "next":
            which.append(Entry.stage == Stage.FRESH)
        if self.order in ("changed", "confidence"):
            rows = rows.join(Entry.label)
        return rows.where(*which)


@dataclass(frozen=True)
class Found:
    total: int
    entries: Sequence[Entry]


def search(session: Session, wanted: Search) -> Found:
    total = session.scalar(wanted.narrowed(select(func.count()).select_from(Entry))) or 0
    ids = wanted.narrowed(select(Entry.id))
    ids = {
        "next": ids.order_by(*queries.MOST_USEFUL_FIRST),
        "changed": ids.order_by(Label.serial.desc()),
        "confidence": ids.order_by(Label.confidence, Entry.id),
        "name": ids.join(Entry.tile).order_by(Tile.name),
    }[wanted.order]
    page = session.scalars(ids.offset((wanted.page - 1) * PAGE).limit(PAGE)).all()
    loaded = select(Entry).options(joinedload(Entry.tile), joinedload(Entry.label))
    entries = {entry.id: entry for entry in session.scalars(loaded.where(Entry.id.in_(page)))}
    return Found(total, [entries[number] for number in page])


def mistakes(session: Session, annotator: int, most: int) -> list[tuple[Answer, Entry, float]]:
    """A person's worst recent answers to gold, each with its IoU, which for a choice is 0."""
    theirs = select(Answer.id, Answer.confusion).filter_by(
        annotator_id=annotator, checked_on=Purpose.GOLD
    )
    scores = {
        number: Accuracy.of(counts).iou if sum(map(sum, counts)) > 1 else 0.0
        for number, counts in session.execute(theirs.order_by(Answer.id.desc()).limit(200))
        if counts and sum(map(sum, counts)) > sum(row[n] for n, row in enumerate(counts))
    }
    worst = sorted(scores, key=scores.__getitem__)[:most]
    rows = select(Answer, Entry).join(Entry, Entry.id == Answer.entry_id)
    rows = rows.options(joinedload(Entry.tile), joinedload(Entry.label))
    found = {a.id: (a, entry) for a, entry in session.execute(rows.where(Answer.id.in_(worst)))}
    return [(*found[number], scores[number]) for number in worst]
