"""What each worker says of itself, in a file that health checks and the backend's metrics read."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sized
from contextlib import suppress

from pydantic import BaseModel

from campaign import facts
from campaign.activity import Topic, note
from campaign.broker import has_redis
from campaign.files import write_whole
from campaign.folder import Campaign
from ml_backend.assist import is_assisted
from terraloop.errors import EXPECTED_ERRORS, UsageError, one_line
from terraloop.serving.worker_kinds import WorkerKind

BEAT_SECONDS = 5
SILENT_SECONDS = 30  # After which a worker counts as gone.

log = logging.getLogger(__name__)


class Runs(BaseModel, frozen=True):
    """Of one job, since its worker started."""

    successes: int = 0
    failures: int = 0
    seconds: float = 0
    succeeded_at: float = 0  # As a Unix time.


class Pulse(BaseModel):
    kind: WorkerKind
    host: str
    process: int
    jobs: dict[str, Runs] = {}

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.host}-{self.process}"


def pulses(campaign: Campaign) -> list[Pulse]:
    """Of the workers that are alive and reach their queues."""
    found = []
    for path in campaign.cache("workers").glob("*.json"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime < SILENT_SECONDS:
                found.append(Pulse.model_validate_json(path.read_bytes()))
    return found


def kinds_for(campaign: Campaign) -> list[WorkerKind]:
    is_needed = {
        WorkerKind.ASSIST: is_assisted(campaign.settings.assist),
        WorkerKind.CHUNKS: has_redis(),
    }
    return [kind for kind in WorkerKind if is_needed.get(kind, True)]


def check_health(campaign: Campaign, kinds: Iterable[WorkerKind]) -> None:
    here = {pulse.kind for pulse in pulses(campaign) if pulse.host == socket.gethostname()}
    if silent := [kind for kind in kinds if kind not in here]:
        raise UsageError(
            f"No {silent[0]} worker on this machine has reached its queue for {SILENT_SECONDS} "
            "seconds. See its log."
        )


class Worker:
    """Runs jobs so that no failure ends the process, and keeps count of them."""

    def __init__(self, home: Campaign, kind: WorkerKind) -> None:
        self._home = home
        self._pulse = Pulse(kind=kind, host=socket.gethostname(), process=os.getpid())

    def start_beating(self, queue: Sized = ()) -> None:
        def beat() -> None:
            path = self._home.cache("workers", f"{self._pulse.name}.json")
            while True:
                try:
                    len(queue)
                    write_whole(path, self._pulse.model_dump_json().encode())
                except Exception as error:
                    log.warning("This worker is not healthy: %s", error)
                time.sleep(BEAT_SECONDS)

        threading.Thread(target=beat, daemon=True).start()

    def attempt(self, campaign: Campaign | None, name: str, job: Callable[[], object]) -> bool:
        """Run a job. The reason that it failed is kept for the campaign's `terraloop status`."""
        problem, began = None, time.monotonic()
        try:
            job()
        except EXPECTED_ERRORS as error:
            problem = one_line(error)
        except Exception as error:
            log.exception("The %s job crashed", name, extra={"fields": {"job": name}})
            problem = f"{type(error).__name__}. Its traceback is in the worker's log."
        self._count(name, problem is None, time.monotonic() - began)
        try:
            if campaign:
                _record(campaign, name, problem)
            elif problem:
                _tell(name, problem)
        except Exception as error:  # The database may be the very problem.
            _tell(name, problem or f"It cannot be noted that this worked: {error}")
        return problem is None

    def _count(self, name: str, has_worked: bool, seconds: float) -> None:
        before = self._pulse.jobs.get(name, Runs())
        runs = Runs(
            successes=before.successes + has_worked,
            failures=before.failures + (not has_worked),
            seconds=before.seconds + seconds,
            succeeded_at=time.time() if has_worked else before.succeeded_at,
        )
        self._pulse.jobs = self._pulse.jobs | {name: runs}  # Anew, as another thread reads it.


def _record(campaign: Campaign, name: str, problem: str | None) -> None:
    with campaign.session() as session:
        if problem == facts.problem(name).get(session):
            return
        facts.problem(name).set(session, problem)
    actor = f"project {campaign.project} {name}" if campaign.project else name
    with campaign.home.session() as session:  # The console shows one log.
        topic = Topic.FAILURE if problem else Topic.RECOVERY
        note(session, topic, actor, problem or "Working again.")
    _tell(actor, problem or "working again")


def _tell(name: str, news: str) -> None:
    log.warning("%s: %s", name.capitalize(), news, extra={"fields": {"job": name}})
