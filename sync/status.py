"""Where a campaign stands."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.folder import Campaign
from campaign.project import Tie
from campaign.schema import Answer, Entry, Label
from campaign.states import Role, Stage
from sync.kinds import kind_of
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
    tiles: dict[str, dict[str, int]]
    answers: dict[str, int]  # By outcome.
    annotators: list[AnnotatorStatus]
    versions: list[VersionStatus]
    outlook: Outlook | None
    ended: str | None  # Why no more tiles are started.
    notes: list[str]


def status(session: Session, campaign: Campaign) -> Status:
    tiles = tile_counts(session, campaign)
    by_outcome = select(Answer.outcome, func.count()).where(*queries.counted_once(session))
    answers = {
        str(outcome): n for outcome, n in session.execute(by_outcome.group_by(Answer.outcome))
    }
    team = annotators(session)
    learning = versions(session, campaign.settings), outlook(session), facts.ENDED.get(session)
    found = list(map(str, notes(session, campaign, tiles, team)))
    if campaign.projects():
        found.append("`terraloop --project ID status` shows one project.")
    served = [Campaign(campaign.project_folder(number)) for number in campaign.projects()]
    projects = list(map(_project, [campaign] if campaign.project else served))
    return Status(projects, tiles, answers, team, *learning, found)


def tile_counts(
    session: Session, campaign: Campaign, *, with_labels: bool = True
) -> dict[str, dict[str, int]]:
    """By role, and then by other question: how many in all, with a label, and at each stage."""
    main, columns = kind_of(campaign).learned.name, ["all", "labelled", *map(str, Stage)]
    tiles = {role.value: dict.fromkeys(columns, 0) for role in Role}

    def add(question: str, role: Role, column: str, count: int) -> None:
        if question == main:
            tiles[role][column] += count
        elif not campaign.project:  # A project's questions are all on the same tasks.
            tiles.setdefault(question, dict.fromkeys(columns, 0))[column] += count

    for stage, question, role, count in queries.entry_counts(session):
        add(question, role, stage, count)
        add(question, role, "all", count)
    keys = Entry.question, Entry.role
    labelled = select(*keys, func.count()).select_from(Label).join(Entry).group_by(*keys)
    for question, role, count in session.execute(labelled) if with_labels else ():
        add(question, role, "labelled", count)
    return tiles


def _project(campaign: Campaign) -> ProjectStatus:
    with campaign.session() as session:
        project = facts.PROJECT.get(session)
        return ProjectStatus(project.id, project.title, project.tie, queries.count_tasks(session))
