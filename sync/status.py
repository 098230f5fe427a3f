"""Where a campaign stands."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries, schema
from campaign.schema import Annotator, Answer, Entry, Label, Queue
from campaign.settings import Settings
from campaign.states import Outcome, Role, Stage
from quality_plugins.scoring import GoldScore
from quality_plugins.warning_signs import Habit, Sign, warning_signs
from sync.gold import unseen_gold
from sync.learning import Outlook, VersionStatus, outlook, versions

RECENT_ANSWERS = 20_000  # Warning signs look this far back.


@dataclass(frozen=True)
class AnnotatorStatus:
    id: int
    email: str
    state: str
    answers: int
    waiting: int
    score: GoldScore | None
    warning_signs: list[Sign]
    last_active: datetime


@dataclass(frozen=True)
class Status:
    tiles: dict[str, dict[str, int]]  # By role: how many in all, with a label, and at each stage.
    answers: dict[str, int]  # By outcome.
    annotators: list[AnnotatorStatus]
    versions: list[VersionStatus]
    outlook: Outlook | None
    ended: str | None  # Why no more tiles are started.
    notes: list[str]


def status(session: Session, settings: Settings) -> Status:
    tiles = {role.value: dict.fromkeys(["all", "labelled", *map(str, Stage)], 0) for role in Role}
    by_stage = select(Entry.role, Entry.stage, func.count(), func.count(Label.entry_id))
    for role, stage, count, labelled in session.execute(
        by_stage.outerjoin(Entry.label).group_by(Entry.role, Entry.stage)
    ):
        tiles[role][stage] = count
        tiles[role]["all"] += count
        tiles[role]["labelled"] += labelled
    by_outcome = select(Answer.outcome, func.count()).where(Answer.counts).group_by(Answer.outcome)
    answers = {str(outcome): count for outcome, count in session.execute(by_outcome)}
    team = annotators(session)
    learning = versions(session, settings), outlook(session), facts.ENDED.get(session)
    return Status(tiles, answers, team, *learning, list(_notes(session, tiles, team)))


def annotators(session: Session) -> list[AnnotatorStatus]:
    answered = Answer.counts, Answer.outcome == Outcome.ANSWERED
    by_person = select(Answer.annotator_id, func.count()).group_by(Answer.annotator_id)
    answers = dict(session.execute(by_person.where(*answered)).all())
    owners = dict(session.execute(select(Queue.id, Queue.annotator_id)).all())
    waiting = Counter(owners[assignment.queue_id] for assignment in queries.outstanding(session))
    habits = session.scalars(
        select(Answer.habit).where(Answer.counts).order_by(Answer.id.desc()).limit(RECENT_ANSWERS)
    )
    signs = warning_signs(Habit(**habit) for habit in habits if habit)
    return [
        AnnotatorStatus(
            id=person.id,
            email=person.email,
            state=_state(person),
            answers=answers.get(person.id, 0),
            waiting=waiting[person.id],
            score=GoldScore(**person.score) if person.score else None,
            warning_signs=signs.get(person.email, []),
            last_active=person.last_active,
        )
        for person in queries.annotators(session)
    ]


def _state(person: Annotator) -> str:
    if not person.enrolled:
        return "not enrolled"
    if person.paused:
        return "paused"
    return "expert" if person.expert else "proven" if person.proven else "unproven"


def _notes(
    session: Session, tiles: dict[str, dict[str, int]], team: list[AnnotatorStatus]
) -> Iterator[str]:
    """What the admin should do something about."""
    problems = select(schema.Fact).where(schema.Fact.name.startswith(facts.problem("").name))
    for problem in session.scalars(problems):
        if problem.value:
            yield f"{problem.name.partition(':')[2].capitalize()} failed: {problem.value}"
    if not any(counts["all"] for counts in tiles.values()):
        yield "There is no imagery yet. Add some with `terraloop add BEFORE AFTER`."
    if all(person.state == "not enrolled" for person in team):
        yield "Nobody has joined yet. `terraloop up` prints an invite link."
    has_expert = any(person.state == "expert" for person in team)
    name_one = "name an expert with `terraloop annotators expert EMAIL`"
    is_reviewing = any(person.state == "expert" and person.waiting for person in team)
    if not is_reviewing and (reviews := sum(counts[Stage.REVIEW] for counts in tiles.values())):
        yield f"Tiles that wait for review: {reviews}. To have them seen, {name_one}."
    working = [person for person in team if person.state not in ("not enrolled", "paused")]
    awaited = [person.email for person in working if person.waiting]
    if 0 < len(awaited) < len(working):
        yield (
            f"The last tiles wait for {', '.join(awaited)}. If someone has left, "
            "run `terraloop annotators release EMAIL`."
        )
    if unseen_gold(session) == 0 and not facts.ENDED.get(session):
        remedy = (
            "raise imagery.gold_share" if has_expert else f"add some with --gold, or {name_one}"
        )
        yield f"Someone has no gold left to be scored on. To get more, {remedy}."
    if stalled := sum(counts[Stage.STALLED] for counts in tiles.values()):
        yield f"Tiles that nobody is left to answer: {stalled}. Invite another person."
