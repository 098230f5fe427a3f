"""The projects that one campaign's backend serves, each in `projects/<id>`."""

import shutil
import threading
from dataclasses import dataclass

from sqlalchemy import delete, select, update

from campaign import facts, queries, schema
from campaign.folder import PROJECT_KIND, SETTINGS_FILE, Campaign
from campaign.project import Edition, Project, Tie
from campaign.schema import Entry, ProjectTask, Tile
from campaign.states import Staleness
from label_configs.project_config import ProjectConfig
from sync.attached.images import Images
from sync.channels.projects import MARKER
from sync.channels.studio import Studio
from sync.channels.team_project import Description, TeamProject
from sync.errors import SyncError
from sync.loop import SYNC_LOCK, Loop


@dataclass(frozen=True)
class Served:
    """What the jobs of one project are handed."""

    loop: Loop
    project: Project
    config: ProjectConfig
    remote: TeamProject
    images: Images

    @property
    def family(self) -> str:
        """What the model versions of our predictions start with, and nobody else's."""
        return f"terraloop-{self.loop.campaign.secrets.campaign_id}-"

    @property
    def is_active(self) -> bool:
        return self.project.tie != Tie.DETACHED

    def check(self, described: Description) -> None:
        if described.created != self.project.created:
            raise SyncError(
                f"Project {described.id} is not the one that {self.loop.campaign.folder} was made "
                "for. Check LABEL_STUDIO_URL, or move that folder away to start afresh."
            )

    def edition(self) -> Edition:
        with self.loop.campaign.session() as session:
            return facts.EDITION.get(session)

    def version_name(self, ranking: int) -> str:
        return f"{self.family}{max(ranking, 0)}"


class Projects:
    def __init__(self, home: Campaign, studio: Studio) -> None:
        self.home = home
        self.studio = studio
        self._open: dict[int, tuple[int, Served]] = {}
        self._lock = threading.Lock()

    def get(self, number: int) -> Served | None:
        """As it now stands: it is opened again when its settings or its project have changed."""
        folder = self.home.project_folder(number)
        if not (folder / SETTINGS_FILE).exists():
            return None
        edited = (folder / SETTINGS_FILE).stat().st_mtime_ns
        last_edited, served = self._open.get(number, (None, None))
        if served and edited == last_edited:
            with served.loop.campaign.session() as session:
                if facts.PROJECT.get(session) == served.project:
                    return served
        with self._lock:
            # A lock that this thread holds is re-entrant only through the same campaign.
            campaign = (
                served.loop.campaign if served and edited == last_edited else Campaign(folder)
            )
            self._open[number] = edited, self._served(campaign)
            return self._open[number][1]

    def active(self) -> list[Served]:
        found = filter(None, map(self.get, self.home.projects()))
        return [served for served in found if served.is_active]

    def connect(self, described: Description) -> Served:
        """Make the project's campaign if it has none, and serve it if it was detached."""
        if MARKER in (described.description or ""):
            raise SyncError(
                f"Project {described.id} is a personal queue of Terraloop's. Name one of your own."
            )
        ProjectConfig.parse(described.label_config or "")
        with self.home.lock("projects"):
            served = self.get(described.id) or self._create(described)
        served = self.refresh(served, described)
        if not served.is_active:
            served = self.amend(served, tie=Tie.CONNECTED)
        return served

    def refresh(self, served: Served, described: Description) -> Served:
        """Take in a change to the project's title or config."""
        served.check(described)
        known, campaign = served.project, served.loop.campaign
        xml, title = described.label_config or "", described.title or ""
        if (xml, title) == (known.config, known.title):
            return served
        config = ProjectConfig.parse(xml, known.legends)
        if config.fields != served.config.fields:
            raise SyncError(
                f"Project {known.id} now shows other images than it did. Put its Image tags back, "
                f"or detach it and move {campaign.folder} away to start afresh."
            )
        with campaign.lock(SYNC_LOCK):
            if config.questions != served.config.questions:
                _take_new_questions(campaign, config)
            legends = known.legends | config.legends
            return self.amend(served, title=title, config=xml, legends=legends)

    def amend(self, served: Served, **changes: object) -> Served:
        with served.loop.campaign.session() as session:
            facts.PROJECT.set(session, facts.PROJECT.get(session).model_copy(update=changes))
        return self.require(served.project.id)

    def require(self, number: int) -> Served:
        if served := self.get(number):
            return served
        raise SyncError(f"Project {number} is not attached. Run `terraloop attach {number}`.")

    def _create(self, described: Description) -> Served:
        """With the settings of the home campaign. It is built aside, so that it appears whole."""
        folder, xml = self.home.project_folder(described.id), described.label_config or ""
        draft = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        campaign = Campaign.create(
            draft, self.home.settings.model_copy(update={"kind": PROJECT_KIND})
        )
        with campaign.session() as session:
            project = Project(
                id=described.id,
                created=described.created,
                title=described.title or "",
                config=xml,
                legends=ProjectConfig.parse(xml).legends,
            )
            facts.PROJECT.set(session, project)
        campaign.close()
        draft.rename(folder)
        return self.require(described.id)

    def _served(self, campaign: Campaign) -> Served:
        with campaign.session() as session:
            project = facts.PROJECT.get(session)
        hosts = {
            *project.hosts,
            *campaign.settings.imagery.hosts,
            *self.home.settings.imagery.hosts,
        }
        return Served(
            Loop.of(campaign),
            project,
            ProjectConfig.parse(project.config, project.legends),
            TeamProject(self.studio, project.id),
            Images(self.studio, project.id, campaign.folder / "imagery", hosts),
        )


def _take_new_questions(campaign: Campaign, config: ProjectConfig) -> None:
    """Have every task read, merged and drawn again under the new legends."""
    with campaign.session() as session:
        for question in config.questions:
            asked = select(Entry.tile_id).where(Entry.question == question.name)
            session.add_all(
                Entry(tile_id=tile, question=question.name, priority=0, difficulty=0)
                for tile in session.scalars(select(Tile.id).where(Tile.id.not_in(asked))).all()
            )
        session.execute(
            delete(schema.Fact).where(schema.Fact.name.startswith(facts.snapshot("").name))
        )
        facts.FITTED_ON.set(session, facts.FITTED_ON.default)
        queries.mark_stale(session, Staleness.URGENT, Entry.id.in_(select(schema.Answer.entry_id)))
        facts.PULLED_UNTIL.set(session, None)
        session.execute(update(ProjectTask).values(changed_at=""))
        if facts.LIVE_VERSION.get(session):
            facts.RANKING.set(session, facts.RANKING.get(session) + 1)
