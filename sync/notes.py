"""What the admin should do something about."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.folder import Campaign
from campaign.schema import ProjectTask, Version
from campaign.states import Role, Stage
from ml_backend.validation import TILES_WITH_CHANGE
from sync import deletions
from sync.gold import unseen_gold
from sync.kinds import kind_of
from sync.kinds.kind import Kind
from sync.roster import AnnotatorStatus

Tiles = Mapping[str, Mapping[str, int]]
Subject = Literal["failure", "deletion", "imagery", "gold", "team", "review", "stalled", "model"]
MOST_NAMED = 5
POOR_F1 = 0.2


@dataclass(frozen=True)
class Note:
    subject: Subject
    text: str
    command: str = ""  # That helps. The console has a link in its place.

    def __str__(self) -> str:
        return f"{self.text} See `terraloop {self.command}`." if self.command else self.text


def notes(
    session: Session, campaign: Campaign, tiles: Tiles, team: Sequence[AnnotatorStatus]
) -> Iterator[Note]:
    yield from problems(session)
    if campaign.project:
        yield from _project_notes(session, campaign, tiles)
    elif queries.has_imagery(session) or not campaign.projects():
        yield from _queue_notes(session, kind_of(campaign), tiles, team)
    yield from _model_notes(session, tiles)


def problems(session: Session, only: str | None = None) -> Iterator[Note]:
    """The background jobs that are failing now."""
    for job, problem in facts.problems(session).items():
        if problem and job == deletions.NAME and not only:
            yield Note("deletion", problem)
        elif problem and only in (job, None):
            yield Note("failure", f"{job.capitalize()} failed: {problem}")


def _project_notes(session: Session, campaign: Campaign, tiles: Tiles) -> Iterator[Note]:
    with campaign.home.session() as home:
        yield from problems(home, f"project {campaign.project}")
    failed = select(ProjectTask.problem, func.min(ProjectTask.id), func.count())
    by_cause = failed.where(ProjectTask.problem.is_not(None)).group_by(ProjectTask.problem)
    for cause, first, count in session.execute(by_cause.order_by(func.count().desc()).limit(5)):
        yield Note("failure", f"Task {first}{f' and {count - 1} more' * (count > 1)}: {cause}")
    if not tiles[Role.GOLD]["all"]:
        yield Note(
            "gold",
            "There is no gold to score people on. Star some annotations, or give true masks.",
            "attach ID --gold MASKS",
        )
    if reviews := sum(counts[Stage.REVIEW] for counts in tiles.values()):
        remedy = "To settle one, star its right annotation."
        yield Note("review", f"Tasks that wait for review: {reviews}. {remedy}")


def _queue_notes(
    session: Session, kind: Kind, tiles: Tiles, team: Sequence[AnnotatorStatus]
) -> Iterator[Note]:
    if not any(counts["all"] for counts in tiles.values()):
        yield Note("imagery", "There is no imagery yet. Add some.", "add")
    if all(person.state == "not enrolled" for person in team):
        yield Note("team", "Nobody has joined yet. Send out the invite link.", "invite")
    has_expert = any(person.state == "expert" for person in team)
    is_reviewing = any(person.state == "expert" and person.waiting for person in team)
    if not is_reviewing and (reviews := sum(counts[Stage.REVIEW] for counts in tiles.values())):
        text = f"Tiles that wait for review: {reviews}. To have them seen, name an expert."
        yield Note("review", text, "annotators expert EMAIL")
    working = [person for person in team if person.state not in ("not enrolled", "paused")]
    awaited = [person.email for person in working if person.waiting]
    if 0 < len(awaited) < len(working) and len(awaited) <= MOST_NAMED:
        text = f"The last tiles wait for {', '.join(awaited)}. If someone has left, release them."
        yield Note("team", text, "annotators release EMAIL")
    if unseen_gold(session, kind.learned.name) == 0 and not facts.ENDED.get(session):
        remedy = "raise imagery.gold_share" if has_expert else "add true masks, or name an expert"
        lack = (
            "Someone has no gold left" if tiles[Role.GOLD]["all"] else "There is no gold for people"
        )
        text = f"{lack} to be scored on. To get some, {remedy}."
        yield Note("gold", text, "" if has_expert else "add --gold MASKS")
    if stalled := sum(tiles[role][Stage.STALLED] for role in Role):
        text = f"Tiles that nobody is left to answer: {stalled}. Invite another person."
        yield Note("stalled", text, "invite")
    for question in kind.questions:
        is_panel = kind.rules_of(question.name).is_panel
        if is_panel and (short := tiles.get(question.name, {}).get(Stage.STALLED)):
            text = f"Tiles that wait for more experts: {short}. Name more, or lower chips.experts."
            yield Note("team", text, "annotators expert EMAIL")


def _model_notes(session: Session, tiles: Tiles) -> Iterator[Note]:
    live = select(Version.id, Version.f1, Version.validation_tiles)
    for number, f1, judged_on in session.execute(
        live.filter_by(id=facts.LIVE_VERSION.get(session))
    ):
        if f1 is not None and f1 < POOR_F1:
            text = (
                f"Version {number} has an F1 of {f1:.2f}, so do not trust exports where people "
                "have not labelled. Label more, or raise training.minutes."
            )
            yield Note("model", text, "models")
        elif f1 is None and 0 < tiles[Role.VALIDATION]["all"] <= judged_on:
            text = (
                f"The model has no F1, since fewer than {TILES_WITH_CHANGE} of the {judged_on} "
                "validation tiles hold anything. To get more of them, add imagery."
            )
            yield Note("imagery", text, "add")
