"""Processes of the test's own to kill, and disks of its own to fill."""

import os
import resource
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing, contextmanager, suppress

# Terraloop's own command, but that it waits seconds for Label Studio and not a minute.
IMPATIENT = "tests.support.faults.impatient"


class Processes:
    """Starts again whatever ends, as a container engine would."""

    def __init__(self, logs):
        self.logs, self.crashes = logs, Counter()
        self._running, self._lock, self._stop = {}, threading.RLock(), threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self):
        self.logs.mkdir()
        self._watcher.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._watcher.join()
        for _, process in self._running.values():
            process.kill()
            process.wait()

    def start(self, service):
        module = [IMPATIENT if part == "terraloop" else part for part in service.module]
        command = [sys.executable, "-u", "-m", "terraloop.serving.tethered", *module]
        with self._lock, (self.logs / f"{service.name}.log").open("ab") as log:
            streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
            process = subprocess.Popen(
                command, env=os.environ | service.environment, start_new_session=True, **streams
            )
            self._running[service.name] = service, process

    def kill(self, name):
        with self._lock:
            service, process = self._running[name]
            process.kill()
            process.wait()
            self.start(service)

    def limit_files(self, names, size):
        with self._lock, suppress(ProcessLookupError):
            for name in names:
                limits = size, resource.RLIM_INFINITY
                resource.prlimit(self._running[name][1].pid, resource.RLIMIT_FSIZE, limits)

    def _watch(self):
        while not self._stop.wait(0.2):
            with self._lock:
                for service, process in list(self._running.values()):
                    if process.poll() is not None:
                        self.crashes[service.name] += 1
                        self.start(service)


class Disk:
    """A tmpfs of its own. Without the right to mount one, its users are forbidden to write."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        self.folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", self.folder]
        self.is_mounted = not subprocess.run(mount, capture_output=True).returncode
        return self

    def __exit__(self, *_):
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def full(self, processes, users):
        if not self.is_mounted:
            processes.limit_files(users, 0)
            yield
            processes.limit_files(users, resource.RLIM_INFINITY)
            return
        # A write-ahead log has room to spare, which would hide a short spell.
        for log in self.folder.rglob("*-wal"):
            with closing(sqlite3.connect(str(log).removesuffix("-wal"), timeout=1)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        ballast = self.folder / "ballast"
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while file.write(bytes(2**20)):
                pass
        yield
        ballast.unlink()
