"""Real processes on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from tests.support.studio import migrate

COMMAND = [sys.executable, "-m", "terraloop"]


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [held.getsockname()[1] for held in sockets]


def terraloop(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def eventually(condition, seconds=120):
    """The condition's first true value. The limit is far above what an idle machine needs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.25)
    return value


@contextmanager
def up(folder, *options, **popen):
    """`terraloop up`, and the invite link that it prints."""
    if "LABEL_STUDIO_URL" not in popen.get("env", {}):
        migrate(folder)
    command = [*COMMAND, "-C", str(folder), "up", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            links = (line.split()[-1] for line in process.stdout if "/user/signup/" in line)
            yield process, next(links)
        finally:
            process.terminate()
