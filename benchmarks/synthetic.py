"""A change campaign of any size, with a history, written straight to its database.

`python -m benchmarks.synthetic DIR TILES ANNOTATORS ANSWERS`

Every scene reads the same generated pair, and lies somewhere else on the map. The annotators are
simulated. A tenth of their answers are on gold, while it lasts, and the rest are three to a tile.
"""

import sys
from collections import namedtuple
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, islice
from pathlib import Path

import numpy as np
from sqlalchemy import delete, select

from campaign import facts
from campaign.folder import Campaign
from campaign.schema import Annotator, Answer, Assignment, Entry, Label, Scene, Signature, Tile
from campaign.settings import Settings
from campaign.states import Delivery, Outcome, Purpose, Role, Source, Stage
from quality_plugins.accuracy import confusion
from quality_plugins.warning_signs import Habit
from sync import holdout, intake, team
from sync.loop import Loop
from sync.score import score
from terraloop.simulation.annotators import PROFILES
from tests.support.rasters import geotiff, pair

SIDE, ACROSS = 64, 16  # Pixels along a tile, and tiles along a scene.
OVERLAP = 3
DRAWINGS = 4  # Of each window by each profile.
DOUBTFUL_SHARE = 0.01  # Of the answered tiles, which have one answer so far.
DAYS = 60

Drawing = namedtuple("Drawing", "value result habit confusion")


def build(folder, tiles, annotators, answers, *, now=None, seed=0, **settings):
    """Gives the loop. People are person1@example.com and so on, and have no tasks waiting yet."""
    folder, now = Path(folder), now or datetime.now(UTC)
    loop = Loop.of(Campaign.create(folder, Settings(kind="change", **settings)))
    loop.rng = np.random.default_rng(seed)
    truths = _add_pair(loop)
    with loop.campaign.session() as session:
        session.add_all(
            Annotator(email=f"person{n}@example.com", enrolled=True, last_active=now)
            for n in range(1, annotators + 1)
        )
        history = _History(loop, session, truths, annotators, now)
        team.add_queues(loop, session, now)
        history.write(tiles, answers)
        for person in session.scalars(select(Annotator)).all():
            person.needs_scoring = True
        score(loop, session)
    return loop


def _add_pair(loop):
    """Gives the truth of each of its windows, by its top and left."""
    parts = zip(*(pair(loop.rng, SIDE, n % 4) for n in range(ACROSS**2)), strict=True)
    before, after, truth = (
        np.hstack(np.hstack(np.reshape(part, (ACROSS, ACROSS, *part[0].shape)))) for part in parts
    )
    files = [
        geotiff(loop.campaign.folder / "imagery" / f"{name}.tif", np.moveaxis(pixels, -1, 0))
        for name, pixels in (("before", before), ("after", after))
    ]
    intake.add(loop, files, tile_size=SIDE)
    corners = range(0, SIDE * ACROSS, SIDE)
    return {(y, x): truth[y : y + SIDE, x : x + SIDE] // 255 for y in corners for x in corners}


class _Rows:
    """Rows for one table, as the driver takes them. `alike` are the values that all share."""

    def __init__(self, session, model, *names, **alike):
        self._session, self._table, self._waiting = session, model.__table__, []
        defaults = {c.name: c.default.arg for c in self._table.c if c.default is not None}
        alike = {name: value for name, value in (defaults | alike).items() if name not in names}
        self._alike = tuple(self.stored(name, value) for name, value in alike.items())
        columns = [f'"{name}"' for name in (*names, *alike)]
        marks = ", ".join("?" * len(columns))
        self._insert = f"INSERT INTO {self._table.name} ({', '.join(columns)}) VALUES ({marks})"

    def stored(self, name, value):
        dialect = self._session.bind.dialect
        convert = self._table.c[name].type.dialect_impl(dialect).bind_processor(dialect)
        return convert(value) if convert else value

    def add(self, *values):
        self._waiting.append(values + self._alike)

    def flush(self):
        if self._waiting:
            self._session.connection().exec_driver_sql(self._insert, self._waiting)
        self._waiting = []


class _History:
    def __init__(self, loop, session, truths, annotators, now):
        self._loop, self._session, self._truths, self._people = loop, session, truths, annotators
        self._now, self._numbers = now, count(1)
        self._windows = session.scalars(select(Tile).order_by(Tile.id)).all()
        self._drawing, self._truth = cache(self._draw), cache(self._store_truth)
        self._tiles = _Rows(
            session,
            Tile,
            *("id", "scene_id", "name", "top", "left", "outline"),
            width=SIDE,
            height=SIDE,
            has_gaps=False,
        )
        self._entries = _Rows(
            session,
            Entry,
            *("id", "tile_id", "role", "stage", "votes", "answers", "priority", "difficulty"),
            question=loop.kind.learned.name,
        )
        self._labels = _Rows(
            session, Label, "entry_id", "serial", "value", "source", "answer_ids", confidence=0.95
        )
        self._assignments = _Rows(
            session,
            Assignment,
            *("id", "key", "task", "entry_id", "queue_id", "purpose"),
            delivery=Delivery.ANSWERED,
            version=0,
            ranking=0,
            shown=False,
        )
        self._answers = _Rows(
            session,
            Answer,
            *("id", "assignment_id", "task", "submission", "entry_id", "annotator_id"),
            *("value", "result", "habit", "seconds", "submitted_at"),
            *("checked_on", "confusion", "checked_against"),
            revision=1,
            outcome=Outcome.ANSWERED,
            counts=True,
        )

    def write(self, tiles, answers):
        session, rng, first = self._session, self._loop.rng, self._windows[0].scene
        for table in (Signature, Entry, Tile):
            session.execute(delete(table).execution_options(synchronize_session=False))
        self._pace = timedelta(days=DAYS) / max(answers, 1)
        self._start = self._now.astimezone(UTC).replace(tzinfo=None) - timedelta(days=DAYS)
        plans = list(islice(self._plans(tiles, answers), tiles))
        order, scores = rng.permutation(tiles).tolist(), rng.random(tiles).tolist()
        extent = np.ptp(first.outline, axis=0)
        alike = {name: getattr(first, name) for name in ("dates", "layout", "stretches")}
        names = []
        for tile in range(tiles):
            scene, place = divmod(tile, len(self._windows))
            if not place:
                shift = extent * divmod(scene, 64)[::-1]
                names.append(f"scene{scene + 1}" if scene else first.name)
                if scene:
                    outline = (first.outline + shift).tolist()
                    session.add(Scene(name=names[-1], outline=outline, tile_size=SIDE, **alike))
                    session.flush()
            window = self._windows[place]
            name = f"{names[-1]}_{place // ACROSS}_{place % ACROSS}"
            outline = str((window.outline + shift).round(6).tolist())
            self._tiles.add(tile + 1, scene + 1, name, window.top, window.left, outline)
            role, people = plans[order[tile]]
            stage = Stage.DOUBTFUL if len(people) == 1 else Stage.SETTLED if people else Stage.FRESH
            stage, votes = (Stage.SETTLED, 0) if role == Role.GOLD else (stage, len(people))
            self._entries.add(
                tile + 1, tile + 1, role.name, stage.name, votes, votes, *[scores[tile]] * 2
            )
            if people or role == Role.GOLD:
                self._answer(tile + 1, (window.top, window.left), role, people)
            if tile % 5000 == 0 or tile == tiles - 1:
                for rows in (self._tiles, self._entries, self._labels, self._assignments):
                    rows.flush()
                self._answers.flush()
        for fact in (facts.LABEL_SERIAL, facts.TRAINED_SERIAL):
            fact.set(session, tiles)

    def _plans(self, tiles, answers):
        """Each tile's role, and who has answered it."""
        everyone = tuple(range(1, self._people + 1))
        gold = min(holdout.MOST_GOLD, tiles // 5)
        met = min(answers // (10 * self._people), gold * 3 // 4)
        yield from ((Role.GOLD, everyone * (n < met)) for n in range(gold))
        answers -= met * self._people
        validation, draws = min(holdout.MOST_VALIDATION, tiles // 10), self._loop.rng
        for n in count():
            wanted = 1 if n >= validation and draws.random() < DOUBTFUL_SHARE else OVERLAP
            size = min(wanted, answers, self._people)
            people = draws.choice(self._people, size, replace=False) + 1 if size else np.empty(0)
            yield Role.VALIDATION if n < validation else Role.WORK, tuple(people.tolist())
            answers -= size

    def _answer(self, entry, window, role, people):
        is_gold, numbers = role == Role.GOLD, []
        for person in people:
            numbers.append(number := next(self._numbers))
            key = f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}"
            self._assignments.add(number, key, key, entry, person, role.name)
            drawn = self._drawing(
                window, "expert" if person % 5 == 0 else "careful", number % DRAWINGS
            )
            at = (self._start + number * self._pace).isoformat(" ", "microseconds")
            habit = drawn.habit.replace("TASK", str(entry))
            habit = habit.replace("WHO", f"person{person}@example.com")
            checks = (Purpose.GOLD.name, drawn.confusion, f"{entry}/2") if is_gold else [None] * 3
            row = number, number, key, str(number), entry, person, drawn.value, drawn.result
            self._answers.add(*row, habit, 30.0, at, *checks)
        source = Source.GIVEN if is_gold else Source.MERGED
        ids = str([] if is_gold else numbers)
        self._labels.add(entry, entry, self._truth(window), source.name, ids)

    def _store_truth(self, window):
        return self._labels.stored("value", self._truths[window])

    def _draw(self, window, profile, _):
        truth = self._truths[window]
        mask = PROFILES[profile].draw(truth, None, self._loop.rng)
        values = Drawing(
            mask,
            self._loop.kind.learned.to_result(mask),
            asdict(Habit.of_mask("TASK", "WHO", mask, None, seconds=30.0)),
            confusion(mask, truth, 2).tolist(),
        )
        return Drawing(*map(self._answers.stored, Drawing._fields, values))


if __name__ == "__main__":
    build(sys.argv[1], *map(int, sys.argv[2:]))
