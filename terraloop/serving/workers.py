"""The workers. Syncing has one to itself, so that annotators never wait behind training."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import chain, count, islice

from filelock import Timeout

from campaign import queries
from campaign.broker import REDIS_URL, has_redis
from imagery.errors import ImageryError
from ml_backend.assist import KEPT
from sync import assist, conduct, cycle, team
from sync.attached import cycle as project_cycle
from sync.export import export
from sync.loop import Loop
from sync.maps import Mapping
from sync.refit import refit
from sync.rescore import Questioning, Scoring, rescore
from sync.retrain import retrain
from sync.sharing import helping
from sync.triage.looking import look
from terraloop.errors import EXPECTED_ERRORS, UsageError, one_line
from terraloop.serving.addresses import Addresses
from terraloop.serving.caches import tidy
from terraloop.serving.connection import connect, projects_of
from terraloop.serving.job_queue import JobQueue, consume
from terraloop.serving.model_server import outliner_of
from terraloop.serving.pulse import Worker

WELCOME_SECONDS = 2  # Label Studio has no webhook for a sign-up.
RETRY_SECONDS = 30
FAILED_CHUNK_SECONDS = 1  # Or a worker that cannot read the imagery would take every chunk.
TIDY_SECONDS = 300
LOOK_AHEAD_SECONDS = 1
LOOK_SECONDS = 60  # At tiles for triage, between trainings.
EXPORT_SHARE = 0.1  # Of the training worker's time, once an export is large enough to matter.
HOME = 0  # In place of a project's id, for the campaign of personal queues.

log = logging.getLogger(__name__)


def work_on_sync(loop: Loop, worker: Worker) -> None:
    home, addresses = loop.campaign, Addresses.of(loop.campaign)
    channel, projects = connect(home, addresses), projects_of(home, addresses)
    jobs, learning = JobQueue(home, "sync"), JobQueue(home, "training")

    def sync(queue: int | None = None) -> None:
        if queue is None:
            sweep(0)
            if loop.settings.export.folder:
                learning.wake("export", HOME)
            learning.wake("tidy", HOME)
            for number in home.projects():
                jobs.wake("project", number)
                learning.wake("tidy", number)
        else:
            worker.attempt(home, "sync", partial(cycle.sync, loop, channel, queue))
            learning.wake("learn", HOME)

    def sweep(part: int) -> None:
        """The next part waits behind the webhooks that came during this one."""

        def turn() -> None:
            try:
                cycle.sweep(loop, channel, part)
            finally:
                if part + 1 < cycle.parts(loop):
                    jobs.wake("sweep", part + 1)

        worker.attempt(home, "sync", turn)
        learning.wake("learn", HOME)

    def project(number: int) -> None:
        def turn() -> None:
            done = project_cycle.sync(projects, number)
            if done.has_more:
                jobs.wake("project", number)
            if done.has_history:
                learning.wake("learn", number)
                learning.wake("export", number)

        worker.attempt(home, f"project {number}", turn)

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
    threading.Thread(target=tick, daemon=True).start()
    worker.start_beating(jobs)
    sign_up = partial(worker.attempt, home, "sign-up", welcome)
    jobs.work({"sync": sync, "sweep": sweep, "project": project, "welcome": sign_up})


def work_on_training(home: Loop, worker: Worker) -> None:
    jobs, syncing = JobQueue(home.campaign, "training"), JobQueue(home.campaign, "sync")
    loop_of = _loops(home)
    rested_at: dict[tuple[str, int], float] = defaultdict(float)

    def learn(loop: Loop, number: int) -> float:
        sync = partial(syncing.wake, *(("project", number) if number else ("sync",)))

        def steps() -> None:
            conduct.review(loop)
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
        return 0 if worker.attempt(loop.campaign, "training", steps) else RETRY_SECONDS

    def keep_export_current(loop: Loop, number: int) -> float:
        began = time.monotonic()
        if loop.settings.export.folder:
            job = partial(export, loop, loop.campaign.folder / loop.settings.export.folder)
            worker.attempt(loop.campaign, "export", job)
        took = time.monotonic() - began
        return took / EXPORT_SHARE - took if took > 1 else 0

    def tidy_up(loop: Loop, number: int) -> float:
        worker.attempt(loop.campaign, "tidying", partial(tidy, loop.campaign))
        return TIDY_SECONDS

    def in_turn(name: str, job: Callable[[Loop, int], float], number: int) -> None:
        """Passed over while another worker is at it, and for the seconds that it last gave."""
        if time.monotonic() < rested_at[name, number]:
            return
        try:
            loop = loop_of(number)
            with loop.campaign.lock(f"{name}-job").acquire(blocking=False):
                rest = job(loop, number)
                rested_at[name, number] = time.monotonic() + rest
        except Timeout:
            pass  # The next sweep wakes it again.
        except EXPECTED_ERRORS as error:
            log.warning("The %s job must wait: %s", name, one_line(error))

    by_name = {"learn": learn, "export": keep_export_current, "tidy": tidy_up}
    jobs.wake("learn", HOME)
    worker.start_beating(jobs)
    jobs.work({name: partial(in_turn, name, job) for name, job in by_name.items()})


def work_on_assist(loop: Loop, worker: Worker) -> None:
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

    worker.start_beating()
    while True:
        if not worker.attempt(loop.campaign, "click to outline", embed_one):
            time.sleep(RETRY_SECONDS)


def work_on_chunks(home: Loop, worker: Worker) -> None:
    """Take a share of the scoring and mapping that others have been asked for."""
    if not has_redis():
        raise UsageError(f"Chunks are shared through Redis. Set {REDIS_URL}.")
    import_module("ml_backend.model")  # Now, since the first chunk would be late for it.

    def attempt(job: Callable[[], None]) -> bool:
        # Whoever offered a chunk that fails does it again, and reports what is wrong with it.
        if not (has_worked := worker.attempt(None, "chunk", job)):
            time.sleep(FAILED_CHUNK_SECONDS)
        return has_worked

    queue = helping(home.campaign, (Mapping, Questioning, Scoring), _loops(home), attempt)
    worker.start_beating(queue)
    consume(queue)


def _loops(home: Loop) -> Callable[[int], Loop]:
    projects = projects_of(home.campaign, Addresses.of(home.campaign))
    return lambda number: projects.require(number).loop if number else home
