"""Child processes that live as long as their parent."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from terraloop.errors import UsageError
from terraloop.serving.logs import JsonLines, LogFile, Redactor, relay

STARTUP_SECONDS = 300  # Label Studio's first start runs hundreds of migrations.
STABLE_SECONDS = 30  # A process that has run this long is one that can.
STOP_SECONDS = 5
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10
TRIES = 3  # For a process that has never run.
STOPPED_BY_OTHERS = (0, -signal.SIGKILL, -signal.SIGTERM)  # Huey answers SIGTERM with success.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    name: str
    module: Sequence[str]  # With its arguments.
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)


class _Child:
    """A service, through all its restarts."""

    def __init__(self, service: Service, output: logging.Handler) -> None:
        self.service, self.output = service, output
        self.has_run, self.deaths = False, 0  # In a row.
        self._reader = ThreadPoolExecutor(1, service.name)
        self.start()

    def start(self) -> None:
        environment = {**os.environ, **self.service.environment}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "terraloop.serving.tethered", *self.service.module],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is ours to pass on.
        )
        assert self.process.stdout
        formatter = JsonLines(self.service.name, Redactor(environment))
        self._last_words = self._reader.submit(relay, self.process.stdout, formatter, self.output)
        self.started, self.restart_at = time.monotonic(), 0.0

    def stop(self) -> str:
        """Gives the last thing that it logged."""
        with self.process:
            self.process.terminate()
            try:
                self.process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self.process.kill()
            return self._last_words.result()


class Supervisor:
    """`logs` is a folder for a log of each service. Without one, they write where we do."""

    def __init__(self, logs: Path | None) -> None:
        self._logs = logs
        self._children: dict[str, _Child] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # The last to start is the first to stop, so that none sees another vanish.
        for child in reversed(self._children.values()):
            child.stop()
            child.output.close()

    def start(self, service: Service) -> None:
        path = self._logs and self._logs / f"{service.name}.log"
        output = LogFile(path) if path else logging.StreamHandler()
        self._children[service.name] = _Child(service, output)

    def watch(self, until: Callable[[], bool] = lambda: False) -> None:
        """Restart whatever dies, until the condition holds. Fail on what cannot start at all."""
        while not until():
            for child in self._children.values():
                if child.restart_at:
                    if time.monotonic() >= child.restart_at:
                        child.start()
                elif child.process.poll() is not None:
                    self._plan_restart(child)
            time.sleep(0.1)

    def wait_for(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + STARTUP_SECONDS
        self.watch(until=lambda: is_ready() or time.monotonic() > deadline)
        if not is_ready():
            raise UsageError(f"The {name} process does not answer. {self._see(name)}")
        self._children[name].has_run = True

    def _plan_restart(self, child: _Child) -> None:
        name, last_words = child.service.name, child.stop().removeprefix("error: ")
        was_stable = time.monotonic() - child.started >= STABLE_SECONDS
        child.has_run |= was_stable or child.process.returncode in STOPPED_BY_OTHERS
        child.deaths = 1 if was_stable else child.deaths + 1
        if not child.has_run and child.deaths >= TRIES:
            raise UsageError(f"The {name} process cannot start. {last_words} {self._see(name)}")
        pause = min(FIRST_PAUSE * 2 ** min(child.deaths - 1, 16), LONGEST_PAUSE)
        child.restart_at = time.monotonic() + pause
        log.warning("Restarting the %s process in %g s. %s", name, pause, self._see(name))

    def _see(self, name: str) -> str:
        return f"See {self._logs / name}.log." if self._logs else "See its output above."


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
