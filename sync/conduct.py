"""How each person works: their pace, agreements, warning signs and points.

It takes a walk through many answers, so the training worker keeps it for the console to read.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from statistics import median

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Answer, Assignment, Entry
from campaign.states import Outcome, Purpose, Role
from quality_plugins.masks import agreement
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.warning_signs import Habit, Sign, warning_signs
from sync.aggregate import BATCH, mask_tile
from sync.agreement import overall
from sync.loop import Loop

RECENT_ANSWERS = 20_000  # Warning signs and pace look this far back.
RECENT_TILES = 1000  # And agreement on masks, this far.
SHARE_OF_TIME = 0.05  # Of the worker's.
# Points move only after this many answers, so that they do not give away which ones were gold.
ROUND = 20
UNMEASURED = 0.5  # The skill of someone who has met no gold.


class Conduct(BaseModel, frozen=True):
    seconds: float | None = None  # Over their median answer.
    with_others: float | None = None  # Each is a kappa.
    with_self: float | None = None
    signs: list[Sign] = []
    rounds: int = 0  # That they have had points for.


class Review(BaseModel, frozen=True):
    newest: int = 0  # Answer.
    next_at: datetime = datetime.min.replace(tzinfo=UTC)
    people: dict[int, Conduct] = {}


REVIEW = facts.Fact("conduct", Review())


def review(loop: Loop, *, force: bool = False) -> bool:
    """Says whether it was due. Hold no lock: it only reads what the sync writes."""
    began = datetime.now(UTC)
    with loop.campaign.lock("conduct"), loop.campaign.session() as session:
        last, newest = REVIEW.get(session), session.scalar(select(func.max(Answer.id))) or 0
        if not force and (newest == last.newest or began < last.next_at):
            return False
        habits = recent_habits(session)
        signs, seconds = warning_signs(habits), _median_seconds(habits)
        kappas = _on_masks(loop, session) if loop.kind.draws else overall(loop)
        answers, people = answers_by_person(session), {}
        for person in queries.annotators(session):
            rounds = last.people.get(person.id, Conduct()).rounds
            new_rounds = max(answers.get(person.id, 0) // ROUND - rounds, 0)
            if new_rounds and not loop.kind.rules_of(loop.kind.learned.name).tells_verdicts:
                skill = person.skills.get(loop.kind.learned.name, UNMEASURED)
                person.points += new_rounds * ROUND * round(10 * skill)
            with_others, with_self = kappas.get(person.id, (None, None))
            people[person.id] = Conduct(
                seconds=seconds.get(person.email),
                with_others=with_others,
                with_self=with_self,
                signs=signs.get(person.email, []),
                rounds=rounds + new_rounds,
            )
        took: timedelta = datetime.now(UTC) - began
        REVIEW.set(
            session, Review(newest=newest, next_at=began + took / SHARE_OF_TIME, people=people)
        )
    return True


def recent_habits(session: Session) -> list[Habit]:
    newest = select(Answer.habit).where(Answer.counts).order_by(Answer.id.desc())
    return [Habit(**habit) for habit in session.scalars(newest.limit(RECENT_ANSWERS)) if habit]


def answers_by_person(session: Session) -> dict[int, int]:
    answered = *queries.counted_once(session), Answer.outcome == Outcome.ANSWERED
    by_person = select(Answer.annotator_id, func.count()).group_by(Answer.annotator_id)
    return dict(session.execute(by_person.where(*answered)).all())


def _median_seconds(habits: Sequence[Habit]) -> dict[str, float]:
    times = defaultdict(list)
    for habit in habits:
        if habit.seconds is not None:
            times[habit.annotator].append(habit.seconds)
    return {name: median(seconds) for name, seconds in times.items()}


def _on_masks(loop: Loop, session: Session) -> Mapping[int, tuple[float | None, float | None]]:
    question = loop.kind.learned
    shared = select(Entry.id).where(Entry.question == question.name, Entry.role != Role.GOLD)
    newest = select(Answer.id, Answer.entry_id).order_by(Answer.id.desc())
    lately = newest.limit(RECENT_ANSWERS).subquery()
    shared = shared.join(lately, lately.c.entry_id == Entry.id).where(Entry.votes > 1)
    shared = shared.order_by(lately.c.id.desc())
    ids = list(dict.fromkeys(session.scalars(shared)))[:RECENT_TILES]

    def tiles() -> Iterator[MaskTile]:
        for batch in queries.batches(ids, BATCH):
            answers = queries.counted_by_entry(session, batch)
            yield from map(mask_tile, answers.values())

    others = agreement.agreement(tiles(), len(question.legend))
    again = select(Answer).join(Answer.assignment).join(Assignment.entry)
    again = again.where(Assignment.purpose == Purpose.REPEAT, Entry.question == question.name)
    repeats = defaultdict(list)
    if loop.settings.quality.repeat_share:
        for answer in session.scalars(again.order_by(Answer.id.desc()).limit(RECENT_TILES)).all():
            theirs = select(Answer.value).filter_by(
                entry_id=answer.entry_id, annotator_id=answer.annotator_id
            )
            first = session.scalar(theirs.order_by(Answer.id).limit(1))
            if first is not None and answer.value is not None:
                repeats[answer.annotator_id].append((first, answer.value))
    return {
        person: (
            others[str(person)].with_others if str(person) in others else None,
            agreement.self_agreement(repeats[person], len(question.legend)),
        )
        for person in {*map(int, others), *repeats}
    }
