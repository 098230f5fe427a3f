"""Huey queues that hold wake-ups, not work: a job finds its work by reading the database."""

from collections.abc import Callable
from pathlib import Path

from huey import SqliteHuey

from campaign.folder import Campaign
from ml_backend.links import Hook

POLL_SECONDS = 0.05


class JobQueue:
    """Wake-ups for one job and argument merge until that job starts."""

    def __init__(self, campaign: Campaign, name: str) -> None:
        # Not synced to disk: a wake-up lost in a power cut is made up for by the next sweep.
        self._huey = SqliteHuey(
            name, filename=str(campaign.private / f"{name}-jobs.db"), results=False, fsync=False
        )
        self._jobs: dict[str, Callable[..., object]] = {}
        self._task = self._huey.task(name="wake")(lambda *call: self._run(*call))

    def __len__(self) -> int:
        return len(self._huey)

    def wake(self, job: str, *arguments: int) -> None:
        # A mark on an empty queue may be that of a process killed before it could enqueue.
        if self._huey.put_if_empty(repr((job, arguments)), True) or not len(self):
            self._task(job, *arguments)

    def work(self, jobs: dict[str, Callable[..., object]], on_start: Callable[[], None]) -> None:
        """Run jobs, one at a time, until the process is told to stop."""
        self._jobs = jobs
        # A worker that was killed may have taken a wake-up and left its mark behind.
        self._huey.storage.flush_results()
        on_start()
        self._huey.create_consumer(
            periodic=False, initial_delay=POLL_SECONDS, max_delay=2 * POLL_SECONDS
        ).run()

    def _run(self, job: str, *arguments: int) -> None:
        self._huey.delete(repr((job, arguments)))
        self._jobs[job](*arguments)


def wake_sync(campaign: Campaign) -> None:
    """Of all its queues, or of the project that it serves. Training follows if it is due."""
    is_project = campaign.home is not campaign
    job = ("project", int(campaign.folder.name)) if is_project else ("sync",)
    JobQueue(campaign.home, "sync").wake(*job)


def heard(campaign: Campaign, hook: Hook, number: int) -> Path:
    """A file that each webhook leaves, by which `doctor` knows that they arrive."""
    campaign.cache("webhooks").mkdir(parents=True, exist_ok=True)
    return campaign.cache("webhooks", f"{hook}-{number}")
