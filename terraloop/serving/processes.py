"""Child processes that live as long as their parent."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from terraloop.errors import UsageError

STARTUP_SECONDS = 300  # Label Studio's first start runs hundreds of migrations.
STABLE_SECONDS = 60  # A process that dies sooner than this would only die again.
STOP_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    name: str
    module: Sequence[str]  # With its arguments.
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)


class Supervisor:
    """`logs` is a folder for a log of each service. Without one, they write where we do."""

    def __init__(self, logs: Path | None) -> None:
        self._logs = logs
        self._running: dict[str, tuple[Service, subprocess.Popen[bytes], float]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # The last to start is the first to stop, so that none sees another vanish.
        for _, process, _ in reversed(self._running.values()):
            process.terminate()
            try:
                process.communicate(timeout=STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def start(self, service: Service) -> None:
        output = None
        if self._logs:
            self._logs.mkdir(exist_ok=True)
            output = (self._logs / f"{service.name}.log").open("ab")
        process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "terraloop.serving.tethered", *service.module],
            env={**os.environ, **service.environment},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C is ours to pass on.
        )
        if output:
            output.close()
        self._running[service.name] = service, process, time.monotonic()

    def watch(self, until: Callable[[], bool] = lambda: False) -> None:
        """Restart whatever dies, until the condition holds."""
        while not until():
            for service, process, started in list(self._running.values()):
                if process.poll() is None:
                    continue
                if time.monotonic() - started < STABLE_SECONDS:
                    raise UsageError(
                        f"The {service.name} process stopped. {self._see(service.name)}"
                    )
                log.warning("Restarting the %s process. %s", service.name, self._see(service.name))
                self.start(service)
            time.sleep(0.2)

    def wait_for(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + STARTUP_SECONDS
        self.watch(until=lambda: is_ready() or time.monotonic() > deadline)
        if not is_ready():
            raise UsageError(f"The {name} process does not answer. {self._see(name)}")

    def _see(self, name: str) -> str:
        return f"See {self._logs / name}.log." if self._logs else "See its output above."


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
