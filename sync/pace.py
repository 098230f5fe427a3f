"""How fast the work goes, how long is left, and what deciding overlap tile by tile has saved."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import and_, case, func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Answer, Entry
from campaign.states import Role, Stage
from sync.loop import Loop

RECENT_ANSWERS = 5000
FEWEST_ANSWERS = 10
BREAK = timedelta(minutes=10)  # With no answer from anyone for this long, the team is not at work.
PERIODS = 30
STEPS = [timedelta(minutes=n) for n in (1, 5, 15, 60, 6 * 60, 24 * 60, 7 * 24 * 60)]
WANTING = set(Stage) - {Stage.HELD, Stage.SETTLED}


@dataclass(frozen=True)
class Pace:
    answers_an_hour: float  # Of the team's working time.
    hours_left: float | None  # Of that time, once a tile has been settled.
    step: timedelta
    answers: list[int]  # In each of the last periods of that length, the latest last.


@dataclass(frozen=True)
class Saving:
    """On the tiles that people have settled. Gold is left out, since either way needs it."""

    tiles: int
    answers: int
    overlap: int

    @property
    def saved(self) -> int:
        return self.tiles * self.overlap - self.answers


def saving(loop: Loop, session: Session) -> Saving:
    is_counted = and_(
        Entry.stage == Stage.SETTLED,
        Entry.question == loop.kind.learned.name,
        Entry.role != Role.GOLD,
    )
    # One pass through the table is far quicker than a visit to most of it by an index.
    cost = case((is_counted, Entry.answers))
    tiles, answers = session.execute(
        select(func.count(cost), func.sum(cost)).where(Entry.answers > 0)
    ).one()
    quality = loop.settings.quality
    overlap = quality.max_overlap if quality.overlap == "auto" else quality.overlap
    return Saving(tiles, int(answers or 0), overlap)


def pace(loop: Loop, session: Session, now: datetime, used: Saving, left: int) -> Pace | None:
    """`left` tiles want answers. None until there are enough answers to tell by."""
    newest = select(Answer.submitted_at, Answer.entry_id).where(*queries.counted_once(session))
    recent = newest.order_by(Answer.id.desc()).limit(RECENT_ANSWERS).subquery()
    asked = select(recent.c.submitted_at, Entry.question, Entry.role)
    rows = session.execute(asked.join_from(recent, Entry, Entry.id == recent.c.entry_id)).all()
    ages = np.sort([(now - at).total_seconds() for at, _, _ in rows])
    gaps = np.diff(ages)
    at_work = gaps[gaps < BREAK.total_seconds()]
    if len(rows) < FEWEST_ANSWERS or not at_work.sum():
        return None
    rate = 3600 / at_work.mean()
    if budget := loop.settings.stopping.labels:
        left = min(left, max(budget - facts.SPENT.get(session)[0], 0))
    main = loop.kind.learned.name
    on_work = np.mean([question == main and role != Role.GOLD for _, question, role in rows])
    hours = None
    if left and used.tiles and on_work and not facts.ENDED.get(session):
        hours = float(left * used.answers / used.tiles / (rate * on_work))
    return Pace(float(rate), hours, *_periods(ages, is_all=len(rows) < RECENT_ANSWERS))


def _periods(ages: NDArray[np.float64], *, is_all: bool) -> tuple[timedelta, list[int]]:
    """The shortest step that reaches back to the oldest of these answers."""
    step = next((s for s in STEPS if PERIODS * s.total_seconds() > ages[-1]), STEPS[-1])
    numbers = (np.maximum(ages, 0) // step.total_seconds()).astype(int)
    # The oldest period would show only part of its answers, unless these are all that there are.
    whole = PERIODS if is_all else min(max(numbers[-1], 1), PERIODS)
    return step, np.bincount(numbers, minlength=whole)[:whole][::-1].tolist()
