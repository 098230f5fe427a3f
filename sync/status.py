"""Where a campaign stands."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select, true
from sqlalchemy.orm import Session

from campaign import facts, queries, schema
from campaign.folder import PROJECT_KIND, Campaign
from campaign.project import Tie
from campaign.schema import Annotator, Answer, Entry, Label, ProjectTask, Queue
from campaign.states import Outcome, Role, Stage
from label_configs.project_config import ProjectConfig
from quality_plugins.choices.qualification import ChoiceScore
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
    score: GoldScore | ChoiceScore | None
    warning_signs: list[Sign]
    last_active: datetime


@dataclass(frozen=True)
class ProjectStatus:
    id: int
    title: str
    tie: Tie
    tasks: int


@dataclass(frozen=True)
class Status:
    projects: list[ProjectStatus]  # The campaign's own, or those that its backend serves.
    tiles: dict[str, dict[str, int]]  # By role: how many in all, with a label, and at each stage.
    answers: dict[str, int]  # By outcome.
    annotators: list[AnnotatorStatus]
    versions: list[VersionStatus]
    outlook: Outlook | None
    ended: str | None  # Why no more tiles are started.
    notes: list[str]


def status(session: Session, campaign: Campaign) -> Status:
    learned = _last_question(session)
    tiles = {role.value: dict.fromkeys(["all", "labelled", *map(str, Stage)], 0) for role in Role}
    by_stage = select(Entry.role, Entry.stage, func.count(), func.count(Label.entry_id))
    for role, stage, count, labelled in session.execute(
        by_stage.outerjoin(Entry.label).where(learned).group_by(Entry.role, Entry.stage)
    ):
        tiles[role][stage] = count
        tiles[role]["all"] += count
        tiles[role]["labelled"] += labelled
    by_outcome = (
        select(Answer.outcome, func.count()).where(_counted(session)).group_by(Answer.outcome)
    )
    answers = {str(outcome): count for outcome, count in session.execute(by_outcome)}
    team = annotators(session)
    learning = versions(session, campaign.settings), outlook(session), facts.ENDED.get(session)
    if campaign.settings.kind == PROJECT_KIND:
        projects, notes = [_project(campaign)], list(_project_notes(session, campaign, tiles))
    else:
        projects = [_project(Campaign(campaign.project_folder(n))) for n in campaign.projects()]
        notes = [
            *_problems(session),
            *(
                _queue_notes(session, tiles, team)
                if not projects or queries.has_imagery(session)
                else ()
            ),
        ]
        notes += ["`terraloop --project ID status` shows one project."] * bool(projects)
    return Status(projects, tiles, answers, team, *learning, notes)


def annotators(session: Session) -> list[AnnotatorStatus]:
    answered = _counted(session), Answer.outcome == Outcome.ANSWERED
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
            score=_score(person.score) if person.score else None,
            warning_signs=signs.get(person.email, []),
            last_active=person.last_active,
        )
        for person in queries.annotators(session)
    ]


def _score(fields: dict[str, Any]) -> GoldScore | ChoiceScore:
    return GoldScore(**fields) if "iou" in fields else ChoiceScore(**fields)


def _state(person: Annotator) -> str:
    if not person.enrolled:
        return "not enrolled"
    if person.paused:
        return "paused"
    return "expert" if person.expert else "proven" if person.proven else "unproven"


def _last_question(session: Session) -> ColumnElement[bool]:
    """A project's tile is counted once, however many Choices tags it has beside."""
    project = facts.PROJECT.get(session)
    if len(project.legends) < 2:
        return true()
    return Entry.question == ProjectConfig.parse(project.config).questions[-1].name


def _counted(session: Session) -> ColumnElement[bool]:
    if (learned := _last_question(session)) is true():
        return Answer.counts.is_(True)
    return and_(Answer.counts, Answer.entry_id.in_(select(Entry.id).where(learned)))


def _project(campaign: Campaign) -> ProjectStatus:
    with campaign.session() as session:
        project = facts.PROJECT.get(session)
        tasks = session.scalar(select(func.count()).where(~ProjectTask.is_deleted)) or 0
    return ProjectStatus(project.id, project.title, project.tie, tasks)


def _problems(session: Session, job: str = "%") -> Iterator[str]:
    problems = select(schema.Fact).where(schema.Fact.name.like(facts.problem(job).name))
    for problem in session.scalars(problems):
        if problem.value:
            yield f"{problem.name.partition(':')[2].capitalize()} failed: {problem.value}"


def _project_notes(
    session: Session, campaign: Campaign, tiles: dict[str, dict[str, int]]
) -> Iterator[str]:
    with campaign.home.session() as home:
        yield from _problems(home, f"project {facts.PROJECT.get(session).id}")
    yield from _problems(session)
    failed = select(ProjectTask.problem, func.min(ProjectTask.id), func.count())
    by_cause = failed.where(ProjectTask.problem.is_not(None)).group_by(ProjectTask.problem)
    for cause, first, count in session.execute(by_cause.order_by(func.count().desc()).limit(5)):
        yield f"Task {first}{f' and {count - 1} more' * (count > 1)}: {cause}"
    if not tiles[Role.GOLD]["all"]:
        yield "There is no gold to score people on. Star some annotations, or attach with --gold."
    if reviews := sum(counts[Stage.REVIEW] for counts in tiles.values()):
        yield f"Tasks that wait for review: {reviews}. To settle one, star its right annotation."


def _queue_notes(
    session: Session, tiles: dict[str, dict[str, int]], team: list[AnnotatorStatus]
) -> Iterator[str]:
    """What the admin should do something about."""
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
