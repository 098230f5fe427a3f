"""Real processes on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from typer.testing import CliRunner

from terraloop.cli import app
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


def in_process(*arguments):
    """What a command prints, without the seconds that a new process spends on imports."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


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
