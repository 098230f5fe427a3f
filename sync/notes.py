"""What the admin should do something about."""

from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries, schema
from campaign.folder import Campaign
from campaign.schema import ProjectTask
from campaign.states import Role, Stage
from sync.gold import unseen_gold
from sync.kinds import kind_of
from sync.roster import AnnotatorStatus

Tiles = Mapping[str, Mapping[str, int]]


def notes(
    session: Session, campaign: Campaign, tiles: Tiles, team: Sequence[AnnotatorStatus]
) -> Iterator[str]:
    yield from _problems(session)
    if campaign.home is not campaign:
        yield from _project_notes(session, campaign, tiles)
    elif queries.has_imagery(session) or not campaign.projects():
        yield from _queue_notes(session, kind_of(campaign).learned.name, tiles, team)
    if campaign.projects():
        yield "`terraloop --project ID status` shows one project."


def _problems(session: Session, job: str = "%") -> Iterator[str]:
    problems = select(schema.Fact).where(schema.Fact.name.like(facts.problem(job).name))
    for problem in session.scalars(problems):
        if problem.value:
            yield f"{problem.name.partition(':')[2].capitalize()} failed: {problem.value}"


def _project_notes(session: Session, campaign: Campaign, tiles: Tiles) -> Iterator[str]:
    with campaign.home.session() as home:
        yield from _problems(home, f"project {facts.PROJECT.get(session).id}")
    failed = select(ProjectTask.problem, func.min(ProjectTask.id), func.count())
    by_cause = failed.where(ProjectTask.problem.is_not(None)).group_by(ProjectTask.problem)
    for cause, first, count in session.execute(by_cause.order_by(func.count().desc()).limit(5)):
        yield f"Task {first}{f' and {count - 1} more' * (count > 1)}: {cause}"
    if not tiles[Role.GOLD]["all"]:
        yield "There is no gold to score people on. Star some annotations, or attach with --gold."
    if reviews := sum(counts[Stage.REVIEW] for counts in tiles.values()):
        yield f"Tasks that wait for review: {reviews}. To settle one, star its right annotation."


def _queue_notes(
    session: Session, question: str, tiles: Tiles, team: Sequence[AnnotatorStatus]
) -> Iterator[str]:
    if not any(counts["all"] for counts in tiles.values()):
        yield "There is no imagery yet. Add some with `terraloop add`."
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
    if unseen_gold(session, question) == 0 and not facts.ENDED.get(session):
        remedy = (
            "raise imagery.gold_share" if has_expert else f"add some with --gold, or {name_one}"
        )
        yield f"Someone has no gold left to be scored on. To get more, {remedy}."
    if stalled := sum(tiles[role][Stage.STALLED] for role in Role):
        yield f"Tiles that nobody is left to answer: {stalled}. Invite another person."
