"""The two workers. Syncing has one to itself, so that annotators never wait behind training."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import count

from campaign import facts
from sync import cycle, team
from sync.export import export
from sync.loop import Loop
from sync.refit import refit
from sync.rescore import rescore
from sync.retrain import retrain
from terraloop.errors import EXPECTED_ERRORS, one_line
from terraloop.serving.addresses import Addresses
from terraloop.serving.job_queue import JobQueue

WELCOME_SECONDS = 2  # Label Studio has no webhook for a sign-up.
RETRY_SECONDS = 30
EXPORT_SHARE = 0.1  # Of the training worker's time, once an export is large enough to matter.

log = logging.getLogger(__name__)


def work_on_sync(loop: Loop) -> None:
    from terraloop.serving.connection import connect

    addresses = Addresses.of(loop.campaign)
    channel = connect(loop.campaign, addresses)
    jobs, learning = JobQueue(loop.campaign, "sync"), JobQueue(loop.campaign, "training")

    def sync(queue: int | None = None) -> None:
        _attempt(loop, "sync", partial(cycle.sync, loop, channel, queue))
        learning.wake("learn")
        if queue is None and loop.settings.export.folder:
            learning.wake("export")

    def welcome() -> None:
        if team.welcome(loop, channel):
            sync()

    def tick() -> None:
        ticks_a_sweep = round(loop.settings.queues.poll_seconds / WELCOME_SECONDS)
        for tick in count():
            jobs.wake("welcome" if tick % ticks_a_sweep else "sync")
            time.sleep(WELCOME_SECONDS)

    cycle.resume(loop, addresses.links.browser_url)
    jobs.work(
        {"sync": sync, "welcome": partial(_attempt, loop, "sign-up", welcome)},
        on_start=threading.Thread(target=tick, daemon=True).start,
    )


def work_on_training(loop: Loop) -> None:
    jobs, syncing = JobQueue(loop.campaign, "training"), JobQueue(loop.campaign, "sync")

    def learn() -> None:
        if refit(loop):
            syncing.wake("sync")
        if version := retrain(loop):
            log.info(
                "Version %d, on %d tiles: %s", version.id, version.training_tiles, version.promotion
            )
        if rescore(loop):
            syncing.wake("sync")

    def learn_or_rest() -> None:
        # Each answer wakes this job, and would meet the same failure.
        if not _attempt(loop, "training", learn):
            time.sleep(RETRY_SECONDS)

    rested_at = 0.0

    def keep_export_current() -> None:
        nonlocal rested_at
        if (began := time.monotonic()) >= rested_at:
            folder = loop.campaign.folder / loop.settings.export.folder
            _attempt(loop, "export", partial(export, loop, folder))
            took = time.monotonic() - began
            rested_at = began + took / EXPORT_SHARE if took > 1 else 0

    jobs.work(
        {"learn": learn_or_rest, "export": keep_export_current},
        on_start=partial(jobs.wake, "learn"),
    )


def _attempt(loop: Loop, name: str, job: Callable[[], object]) -> bool:
    """Run a job, and keep the reason that it failed for `terraloop status`."""
    problem = None
    try:
        job()
    except EXPECTED_ERRORS as error:
        problem = one_line(error)
    except Exception as error:
        log.exception("The %s job crashed", name)
        problem = f"{type(error).__name__}. Its traceback is in the worker's log."
    with loop.campaign.session() as session:
        if problem != facts.problem(name).get(session):
            facts.problem(name).set(session, problem)
            log.warning("%s: %s", name.capitalize(), problem or "working again")
    return problem is None
