"""Reads and writes that several jobs share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, Select, SQLColumnExpression, func, select, update
from sqlalchemy.orm import Session, joinedload, undefer

from campaign import facts
from campaign.schema import Annotator, Answer, Assignment, Entry, Label, ProjectTask
from campaign.states import Delivery, Outcome, Role, Source, Stage, Staleness
from label_configs.project_config import ProjectConfig
from label_configs.results import Mask

T = TypeVar("T")
Id = int | SQLColumnExpression[int]

OUTSTANDING = (Delivery.PLANNED, Delivery.WAITING)
MOST_USEFUL_FIRST = (Entry.ranking.desc(), Entry.priority.desc())
MOST_VALUES = 500  # In one IN, well within what every database takes.

_COUNTED = (
    select(Answer)
    .where(Answer.counts)
    .options(undefer(Answer.value), joinedload(Answer.annotator))
    .options(joinedload(Answer.assignment).undefer(Assignment.proposal))
    .order_by(Answer.entry_id, Answer.annotator_id)
)


def annotators(session: Session) -> Sequence[Annotator]:
    return session.scalars(select(Annotator).order_by(Annotator.id)).all()


def has_imagery(session: Session) -> bool:
    return session.scalar(select(Entry.id).limit(1)) is not None


def count_tasks(session: Session) -> int:
    """Those that a team's project still has."""
    return session.scalar(select(func.count()).where(~ProjectTask.is_deleted)) or 0


def counted_once(session: Session) -> list[SQLColumnExpression[bool]]:
    """Conditions that leave the answers that count: one for each task, however many tags it has."""
    project = facts.PROJECT.get(session)
    if len(project.legends) < 2:
        return [Answer.counts]
    main = Entry.question == ProjectConfig.parse(project.config).questions[-1].name
    return [Answer.counts, Answer.entry_id.in_(select(Entry.id).where(main))]


def counted_answers(
    session: Session, entry: Entry, *which: ColumnElement[bool]
) -> Sequence[Answer]:
    """Each person's one answer to an entry, whether or not they are paused."""
    return counted_by_entry(session, [entry.id], *which)[entry.id]


def counted_by_entry(
    session: Session, entries: Sequence[int], *which: ColumnElement[bool]
) -> dict[int, list[Answer]]:
    found: dict[int, list[Answer]] = {entry: [] for entry in entries}
    for answer in session.scalars(_COUNTED.where(Answer.entry_id.in_(entries), *which)):
        found[answer.entry_id].append(answer)
    return found


def labelled_since(serial: int, *which: ColumnElement[bool]) -> Select[int]:
    """The entries with a newer label. It is put so that the database starts from those labels."""
    is_wanted = select(Entry.id).where(Entry.id == Label.entry_id, *which).correlate(Label).exists()
    return select(Label.entry_id).where(Label.serial > serial, is_wanted)


def count_up_to(session: Session, rows: Select[Any], most: int) -> int:
    return session.scalar(select(func.count()).select_from(rows.limit(most).subquery())) or 0


def batches(items: Sequence[T], size: int = MOST_VALUES) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def answered_by(annotator: Id) -> ColumnElement[bool]:
    """A condition on entries: this person has answered it, or passed on it."""
    return _has_answer(Answer.annotator_id == annotator, Answer.counts)


def reviewed_by(annotator: Id) -> ColumnElement[bool]:
    """The same, as an expert. What they answered before they were one is not a review."""
    is_pass = Answer.outcome.in_([Outcome.SKIPPED, Outcome.UNREADABLE])
    return _has_answer(Answer.annotator_id == annotator, Answer.by_expert, Answer.counts | is_pass)


def _has_answer(*conditions: SQLColumnExpression[bool]) -> ColumnElement[bool]:
    return (
        select(Answer.id)
        .where(Answer.entry_id == Entry.id, *conditions)
        .correlate_except(Answer)
        .exists()
    )


def outstanding(session: Session) -> Sequence[Assignment]:
    """Every assignment that waits for an answer, in the order that it is served."""
    waiting = session.scalars(
        select(Assignment)
        .where(Assignment.delivery.in_(OUTSTANDING))
        .options(joinedload(Assignment.entry))
    )
    # Sorted here, or the database would walk the whole history in order.
    return sorted(waiting, key=lambda assignment: assignment.id)


def count_outstanding(session: Session) -> int:
    return session.scalar(select(func.count()).where(Assignment.delivery.in_(OUTSTANDING))) or 0


def mark_stale(session: Session, staleness: Staleness, *which: ColumnElement[bool]) -> None:
    session.execute(
        update(Entry).where(Entry.staleness < staleness, *which).values(staleness=staleness)
    )


def choice_of(value: Mask | None) -> int | None:
    return int(value.item()) if value is not None and value.size == 1 else None


def set_label(
    session: Session,
    entry: Entry,
    value: Mask,
    source: Source,
    confidence: float = 1.0,
    method: str | None = None,
    answers: Sequence[Answer] = (),
) -> None:
    label = entry.label or Label()
    if entry.label is None or not np.array_equal(label.value, value):
        serial = facts.LABEL_SERIAL.get(session) + 1
        facts.LABEL_SERIAL.set(session, serial)
        label.value, label.serial, label.choice = value, serial, choice_of(value)
    label.source, label.confidence, label.method = source, confidence, method
    label.answer_ids = [answer.id for answer in answers]
    entry.label = label


def entry_counts(session: Session) -> Iterable[tuple[Stage, str, Role, int]]:
    """By stage, question and role, as their index has them."""
    keys = Entry.stage, Entry.question, Entry.role
    return session.execute(select(*keys, func.count()).group_by(*keys))
