"""Where a campaign stands."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.folder import Campaign
from campaign.project import Tie
from campaign.schema import Answer, Entry, Label
from campaign.states import Role, Stage
from sync.learning import Outlook, VersionStatus, outlook, versions
from sync.notes import notes
from sync.roster import AnnotatorStatus, annotators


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
    tiles = {role.value: dict.fromkeys(["all", "labelled", *map(str, Stage)], 0) for role in Role}
    by_stage = select(Entry.role, Entry.stage, func.count(), func.count(Label.entry_id))
    by_stage = by_stage.outerjoin(Entry.label).where(*queries.main_question(session))
    for role, stage, count, labelled in session.execute(by_stage.group_by(Entry.role, Entry.stage)):
        tiles[role][stage] = count
        tiles[role]["all"] += count
        tiles[role]["labelled"] += labelled
    by_outcome = select(Answer.outcome, func.count()).where(*queries.counted_once(session))
    answers = {
        str(outcome): n for outcome, n in session.execute(by_outcome.group_by(Answer.outcome))
    }
    team = annotators(session)
    learning = versions(session, campaign.settings), outlook(session), facts.ENDED.get(session)
    served = [Campaign(campaign.project_folder(number)) for number in campaign.projects()]
    projects = list(map(_project, served if campaign.home is campaign else [campaign]))
    found = list(notes(session, campaign, tiles, team))
    return Status(projects, tiles, answers, team, *learning, found)


def _project(campaign: Campaign) -> ProjectStatus:
    with campaign.session() as session:
        project = facts.PROJECT.get(session)
        return ProjectStatus(project.id, project.title, project.tie, queries.count_tasks(session))
