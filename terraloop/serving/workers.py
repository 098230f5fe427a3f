"""The workers. Syncing has one to itself, so that annotators never wait behind training."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain, count, islice

from campaign import facts, queries
from campaign.activity import Topic, note
from campaign.folder import Campaign
from imagery.errors import ImageryError
from ml_backend.assist import KEPT
from sync import assist, cycle, team
from sync.attached import cycle as project_cycle
from sync.export import export
from sync.loop import Loop
from sync.refit import refit
from sync.rescore import rescore
from sync.retrain import retrain
from sync.triage.looking import look
from terraloop.errors import EXPECTED_ERRORS, one_line
from terraloop.serving.addresses import Addresses
from terraloop.serving.connection import connect, projects_of
from terraloop.serving.job_queue import JobQueue
from terraloop.serving.model_server import outliner_of

WELCOME_SECONDS = 2  # Label Studio has no webhook for a sign-up.
RETRY_SECONDS = 30
LOOK_AHEAD_SECONDS = 1
LOOK_SECONDS = 60  # At tiles for triage, between trainings.
EXPORT_SHARE = 0.1  # Of the training worker's time, once an export is large enough to matter.
HOME = 0  # In place of a project's id, for the campaign of personal queues.

log = logging.getLogger(__name__)


def work_on_sync(loop: Loop) -> None:
    home, addresses = loop.campaign, Addresses.of(loop.campaign)
    channel, projects = connect(home, addresses), projects_of(home, addresses)
    jobs, learning = JobQueue(home, "sync"), JobQueue(home, "training")

    def sync(queue: int | None = None) -> None:
        _attempt(home, "sync", partial(cycle.sync, loop, channel, queue))
        learning.wake("learn", HOME)
        if queue is None:
            if loop.settings.export.folder:
                learning.wake("export", HOME)
            for number in home.projects():
                jobs.wake("project", number)

    def project(number: int) -> None:
        def turn() -> None:
            done = project_cycle.sync(projects, number)
            if done.has_more:
                jobs.wake("project", number)
            if done.has_history:
                learning.wake("learn", number)
                learning.wake("export", number)

        _attempt(home, f"project {number}", turn)

    def welcome() -> None:
        with home.session() as session:
            has_work = queries.has_imagery(session)
        if has_work and team.welcome(loop, channel):
            sync()

    def tick() -> None:
        ticks_a_sweep = round(loop.settings.queues.poll_seconds / WELCOME_SECONDS)
        for tick in count():
            jobs.wake("welcome" if tick % ticks_a_sweep else "sync")
            time.sleep(WELCOME_SECONDS)

    cycle.resume(loop, addresses.links.browser_url)
    jobs.work(
        {"sync": sync, "project": project, "welcome": partial(_attempt, home, "sign-up", welcome)},
        on_start=threading.Thread(target=tick, daemon=True).start,
    )


def work_on_training(home: Loop) -> None:
    jobs, syncing = JobQueue(home.campaign, "training"), JobQueue(home.campaign, "sync")
    projects = projects_of(home.campaign, Addresses.of(home.campaign))
    rested_at: dict[tuple[str, int], float] = defaultdict(float)

    def loop_of(number: int) -> Loop:
        return projects.require(number).loop if number else home

    def learn(number: int) -> None:
        loop = loop_of(number)
        sync = partial(syncing.wake, *(("project", number) if number else ("sync",)))

        def steps() -> None:
            if refit(loop):
                sync()
            if version := retrain(loop):
                summary = version.id, version.training_tiles, version.promotion
                log.info("%s: version %d, on %d tiles: %s", loop.campaign.folder.name, *summary)
            if rescore(loop):
                sync()
            if look(loop, LOOK_SECONDS):
                jobs.wake("learn", number)

        # Each answer wakes this job, and would meet the same failure.
        is_rested = time.monotonic() >= rested_at["learn", number]
        if is_rested and not _attempt(loop.campaign, "training", steps):
            rested_at["learn", number] = time.monotonic() + RETRY_SECONDS

    def keep_export_current(number: int) -> None:
        loop, began = loop_of(number), time.monotonic()
        if loop.settings.export.folder and began >= rested_at["export", number]:
            folder = loop.campaign.folder / loop.settings.export.folder
            _attempt(loop.campaign, "export", partial(export, loop, folder))
            took = time.monotonic() - began
            rested_at["export", number] = began + took / EXPORT_SHARE if took > 1 else 0

    jobs.work(
        {"learn": learn, "export": keep_export_current}, on_start=partial(jobs.wake, "learn", HOME)
    )


def work_on_assist(loop: Loop) -> None:
    """Embed the most urgent picture that is not, and then look again."""
    outliner = outliner_of(loop)
    projects = projects_of(loop.campaign, Addresses.of(loop.campaign))

    def embed_one() -> None:
        views = chain(assist.next_in_queues(loop), *map(assist.next_in_project, projects.active()))
        # Room is left for the pictures that are clicked out of turn.
        for view in islice(views, KEPT * 3 // 4):
            try:
                if outliner and outliner.embed(view):
                    return
            except ImageryError:
                continue  # The sync reports it.
        time.sleep(LOOK_AHEAD_SECONDS)

    while True:
        if not _attempt(loop.campaign, "click to outline", embed_one):
            time.sleep(RETRY_SECONDS)


def _attempt(campaign: Campaign, name: str, job: Callable[[], object]) -> bool:
    """Run a job, and keep the reason that it failed for `terraloop status`."""
    problem = None
    try:
        job()
    except EXPECTED_ERRORS as error:
        problem = one_line(error)
    except Exception as error:
        log.exception("The %s job crashed", name)
        problem = f"{type(error).__name__}. Its traceback is in the worker's log."
    with campaign.session() as session:
        if problem != facts.problem(name).get(session):
            facts.problem(name).set(session, problem)
            topic = Topic.FAILURE if problem else Topic.RECOVERY
            note(session, topic, name, problem or "Working again.")
            log.warning("%s: %s", name.capitalize(), problem or "working again")
    return problem is None
