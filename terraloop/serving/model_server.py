"""What stands behind the ML backend protocol: for a team's projects, and for personal queues."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial

from campaign import facts
from campaign.project import Training
from label_configs.results import Result
from ml_backend.assist import Outliner, is_assisted
from ml_backend.protocol import Caller, Prediction, Task
from sync import assist
from sync.attached.predictor import Predictor
from sync.attached.projects import Served
from sync.channels.projects import MODEL_VERSION
from sync.channels.team_project import TeamProject
from sync.loop import Loop
from terraloop.errors import EXPECTED_ERRORS, UsageError
from terraloop.serving.addresses import Addresses
from terraloop.serving.connection import projects_of
from terraloop.serving.job_queue import JobQueue

WARM_SECONDS = 1

log = logging.getLogger(__name__)


def outliner_of(home: Loop) -> Outliner | None:
    settings = home.settings.assist
    is_on = is_assisted(settings)
    return Outliner(settings.model, home.campaign.cache("embeddings")) if is_on else None


class ProjectsBackend:
    def __init__(self, home: Loop, addresses: Addresses) -> None:
        self.outliner = outliner_of(home)
        self._home = home
        self._projects = projects_of(home.campaign, addresses)
        self._jobs = JobQueue(home.campaign, "sync")
        self._predictor = Predictor(partial(self._jobs.wake, "project"))

    def keep_warm(self) -> None:
        """From now on, load each model before a request needs it."""

        def watch() -> None:
            has_outliner_loaded = False
            while True:
                try:
                    active = self._projects.active()
                    for served in active:
                        self._predictor.warm_up(served)
                    if (
                        self.outliner
                        and not has_outliner_loaded
                        and assist.is_used(self._home, active)
                    ):
                        has_outliner_loaded = bool(self.outliner.warm_up())
                except EXPECTED_ERRORS as error:
                    log.debug("%s", error)  # The sync meets it too, and reports it.
                time.sleep(WARM_SECONDS)

        threading.Thread(target=watch, daemon=True).start()

    def setup(self, caller: Caller) -> str:
        served = self._served(caller)
        return served.version_name(served.edition().ranking)

    def predict(
        self, caller: Caller, tasks: Sequence[Task], config: str | None
    ) -> list[Prediction | None]:
        served = self._served(caller)
        if config and config != served.project.config:  # The next sync takes the new one in.
            self._predictor.note(served, tasks, [None] * len(tasks))
            self._jobs.wake("project", caller.id)
            return [None] * len(tasks)
        return self._predictor.predict(served, tasks)

    def outline(self, caller: Caller, task: Task, prompts: object) -> Result:
        served = self._served(caller)
        links = served.config.links(task.data)
        return assist.outline_in_project(_needed(self.outliner), served, links, prompts)

    def notify(self, caller: Caller, train: bool) -> None:
        served = self._served(caller)
        if train:
            with served.loop.campaign.session() as session:
                facts.TRAINING.set(session, Training.ASKED)
        self._jobs.wake("project", caller.id)

    def _served(self, caller: Caller) -> Served:
        """A project's first call makes its campaign."""
        served = self._projects.get(caller.id)
        if served and served.is_active and caller.created in (None, served.project.created):
            return served
        described = TeamProject(self._projects.studio, caller.id).describe()
        if caller.created not in (None, described.created):
            raise UsageError(
                "This backend serves another Label Studio. "
                "Start it with this one's LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY."
            )
        served = self._projects.connect(described)
        self._jobs.wake("project", caller.id)
        return served


class QueuesBackend:
    """A queue's tasks come with their pre-labels, so only smart tools are answered."""

    def __init__(self, loop: Loop, outliner: Outliner | None) -> None:
        self._loop = loop
        self._outliner = outliner

    def setup(self, caller: Caller) -> str:
        return MODEL_VERSION

    def predict(
        self, caller: Caller, tasks: Sequence[Task], config: str | None
    ) -> list[Prediction | None]:
        return [None] * len(tasks)

    def outline(self, caller: Caller, task: Task, prompts: object) -> Result:
        key = str(task.data.get("key"))
        return assist.outline_in_queue(_needed(self._outliner), self._loop, key, prompts)

    def notify(self, caller: Caller, train: bool) -> None:
        """Each queue has a webhook of its own, and training is the admin's to start."""


def _needed(outliner: Outliner | None) -> Outliner:
    if outliner is None:
        raise UsageError(
            "Click to outline is off. Install Terraloop's `assist` extra, and set assist.enabled."
        )
    return outliner
