"""Which of a project's tasks come next. All share one order, and skip what they have done."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, and_, func, or_, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Entry, ProjectTask
from campaign.states import Role, Stage
from sync.loop import Loop
from sync.routing import VALIDATION_MIX

FEWEST_AHEAD = 40
AHEAD_OF_EACH = 8
UNPLACED = 1.0
UNFINISHED = Stage.FRESH, Stage.DOUBTFUL

Row = tuple[ProjectTask, Entry]


def score_of(place: int | None) -> float:
    """Label Studio serves the lowest score first, and drops any outside 0 to 1."""
    return UNPLACED if place is None else place / (place + 100)


def tasks(loop: Loop, *which: SQLColumnExpression[bool]) -> Select[ProjectTask, Entry]:
    return (
        select(ProjectTask, Entry)
        .join(Entry, Entry.tile_id == ProjectTask.tile_id)
        .where(Entry.question == loop.kind.learned.name, ~ProjectTask.is_deleted, *which)
    )


def wants_another() -> ColumnElement[bool]:
    """An answered task whose label is in doubt, or whose answers do not count."""
    return and_(ProjectTask.annotations > 0, Entry.stage.in_(UNFINISHED))


def is_again(task: ProjectTask, entry: Entry) -> bool:
    """`wants_another`, of one task."""
    return task.annotations > 0 and entry.stage in UNFINISHED


def is_unplaced(ranking: int) -> ColumnElement[bool]:
    return or_(ProjectTask.place.is_(None), ProjectTask.ranking.is_distinct_from(ranking))


def scored_people(session: Session) -> list[Annotator]:
    return [person for person in queries.annotators(session) if person.working]


def unmet_by(people: list[Annotator]) -> ColumnElement[int]:
    """How many of them have not answered an entry."""
    theirs = Answer.annotator_id.in_([person.id for person in people])
    met = select(func.count()).where(Answer.entry_id == Entry.id, Answer.counts, theirs)
    return len(people) - met.scalar_subquery()


def next_in_order(loop: Loop, session: Session, ranking: int) -> list[tuple[Row, int]]:
    """Tasks and their places, to follow those that have one, once half of those are answered."""
    people = scored_people(session)
    wanted = max(FEWEST_AHEAD, AHEAD_OF_EACH * len(people))
    is_unanswered = and_(ProjectTask.is_open, ProjectTask.annotations == 0, Entry.role != Role.GOLD)
    ahead = tasks(loop, is_unanswered, ~is_unplaced(ranking), Entry.stage == Stage.FRESH)
    if 2 * (session.scalar(select(func.count()).select_from(ahead.subquery())) or 0) > wanted:
        return []

    def unplaced(role: Role, *which: ColumnElement[bool]) -> Iterator[Row]:
        rows = tasks(loop, Entry.role == role, is_unplaced(ranking), *which)
        # Gold keeps its order, so that what a person has met stays behind them.
        order = (Entry.id.asc(),) if role == Role.GOLD else queries.MOST_USEFUL_FIRST
        return iter(session.execute(rows.order_by(*order).limit(wanted)).all())

    is_next = is_unanswered, Entry.stage.in_(UNFINISHED)
    work, validation = unplaced(Role.WORK, *is_next), unplaced(Role.VALIDATION, *is_next)
    gold = unplaced(Role.GOLD, (ProjectTask.annotations == 0) | (unmet_by(people) > 0))
    chance = 0 if facts.ENDED.get(session) else _gold_chance(loop, people)
    picks: list[Row] = []
    for _ in range(wanted):
        first, second = (
            (validation, work) if loop.rng.random() < VALIDATION_MIX else (work, validation)
        )
        if (row := next(first, None) or next(second, None)) is None:
            break
        picks.append(row)
        if loop.rng.random() < chance and (check := next(gold, None)):
            picks.append(check)
    last = select(func.max(ProjectTask.place)).where(ProjectTask.ranking == ranking)
    return [(row, place) for place, row in enumerate(picks, 1 + (session.scalar(last) or 0))]


def _gold_chance(loop: Loop, people: list[Annotator]) -> float:
    """Of gold after each task. The team shares the work out, but each person meets all gold."""
    quality = loop.settings.quality
    is_proven = people and all(person.proven or person.expert for person in people)
    share = quality.proven_gold if is_proven else quality.newcomer_gold
    return share / max(1 - share, 1e-6) / max(len(people), 1)
