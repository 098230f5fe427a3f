"""Huey queues that hold wake-ups, not work: a job finds its work by reading the database."""

import logging
import sqlite3
from collections.abc import Callable
from pathlib import Path

from huey import Huey, SqliteHuey

from campaign.broker import has_redis, redis_queue, serializer
from campaign.errors import CampaignError
from campaign.folder import Campaign
from ml_backend.links import Hook

POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


class JobQueue:
    """Wake-ups for one job and argument merge until that job starts."""

    def __init__(self, campaign: Campaign, name: str) -> None:
        self.name = name
        self._huey = redis_queue(campaign, name) if has_redis() else _sqlite_queue(campaign, name)
        self._jobs: dict[str, Callable[..., object]] = {}
        self._task = self._huey.task(name="wake")(lambda *call: self._run(*call))

    def __len__(self) -> int:
        return len(self._huey)

    def wake(self, job: str, *arguments: int) -> None:
        """It never fails, since the next sweep makes up for a wake-up that is lost."""
        message = self._huey.serialize_task(self._task.s(job, *arguments, id=job))
        try:
            if message not in self._huey.storage.enqueued_items():
                self._huey.storage.enqueue(message)
        except Exception as error:
            log.warning("Cannot wake the %s worker: %s", self.name, error)

    def work(self, jobs: dict[str, Callable[..., object]]) -> None:
        self._jobs = jobs
        consume(self._huey)

    def _run(self, job: str, *arguments: int) -> None:
        self._jobs[job](*arguments)


def consume(huey: Huey) -> None:
    """Run a queue's tasks, one at a time, until the process is told to stop."""
    huey.create_consumer(
        periodic=False,
        scheduler_interval=60,  # Nothing is scheduled, but each look takes a write lock.
        initial_delay=POLL_SECONDS,
        max_delay=2 * POLL_SECONDS,
    ).run()


def _sqlite_queue(campaign: Campaign, name: str) -> Huey:
    path = campaign.private / f"{name}-jobs.db"
    try:
        # Not synced to disk, which each webhook would wait for.
        return SqliteHuey(name, filename=str(path), serializer=serializer(campaign), fsync=False)
    except sqlite3.DatabaseError as error:
        raise CampaignError(
            f"Cannot open {path}: {error}. Check the free disk space. It is safe to delete."
        ) from error


def wake_sync(campaign: Campaign) -> None:
    """Of all its queues, or of the project that it serves. Training follows if it is due."""
    job = ("project", campaign.project) if campaign.project else ("sync",)
    JobQueue(campaign.home, "sync").wake(*job)


def heard(campaign: Campaign, hook: Hook, number: int) -> Path:
    """A file that each webhook leaves, by which `doctor` knows that they arrive."""
    campaign.cache("webhooks").mkdir(parents=True, exist_ok=True)
    return campaign.cache("webhooks", f"{hook}-{number}")
