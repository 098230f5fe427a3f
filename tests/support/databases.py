"""PostgreSQL, MariaDB and Redis of our own: on loopback, with a password, and never synced to disk.

Each is a context manager. Inside it, `stop` and `start` keep the port and the data.
"""

import itertools
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.servers import free_ports

# Debian keeps its servers off a user's PATH.
FOLDERS = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
# PostgreSQL refuses to run as root.
AS_NOBODY = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.getuid() == 0 else {}


def program(name):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, FOLDERS)]))
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


class _Server:
    stop_signal = signal.SIGTERM

    def __init__(self, *options):
        """`options` are added to the server's command line."""
        self.options, self.password = options, secrets.token_hex(8)
        self._numbers = itertools.count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="terraloop-"))
        (self.port,), self.process = free_ports(1), None
        try:
            if AS_NOBODY:
                shutil.chown(self.folder, "nobody")
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        log, deadline = self.folder / "log", time.monotonic() + 120
        with log.open("ab") as file:
            self.process = subprocess.Popen(
                [*map(str, self.command()), *self.options],
                stdout=file,
                stderr=file,
                cwd=self.folder,
                **AS_NOBODY,
            )
        while not self.answers():
            assert self.process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def stop(self):
        """Without warning, as in a crash."""
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def run(self, name, *arguments):
        command = [program(name), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, cwd=self.folder, **AS_NOBODY)
        assert done.returncode == 0, done.stdout + done.stderr


class _Sql(_Server):
    def new_database(self):
        """The URL of an empty one, for a user with only the rights that the manual asks for."""
        name = f"campaign{next(self._numbers)}"
        self.execute(*(each.format(name=name, password=self.password) for each in self.creation))
        return f"{self.scheme}://{name}:{self.password}@127.0.0.1:{self.port}/{name}"

    def execute(self, *statements):
        """As the server's admin. Gives the rows of the last."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None


class PostgreSQL(_Sql):
    scheme, stop_signal = "postgresql", signal.SIGQUIT
    creation = (
        "CREATE USER {name} PASSWORD '{password}'",
        "CREATE DATABASE {name} OWNER {name}",
    )

    def prepare(self):
        login = "--username=admin", "--auth-local=trust", "--auth-host=scram-sha-256"
        self.run("initdb", "data", "--no-sync", "--encoding=UTF8", "--no-locale", *login)

    def command(self):
        address = "-h", "127.0.0.1", "-p", self.port, "-k", self.folder
        return program("postgres"), "-D", "data", "-F", *address

    def connect(self):
        import psycopg

        address = {"host": str(self.folder), "port": self.port, "dbname": "postgres"}
        return psycopg.connect(user="admin", autocommit=True, **address)

    def answers(self):
        import psycopg

        try:
            return self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False


class MariaDB(_Sql):
    scheme, stop_signal = "mariadb", signal.SIGKILL
    creation = (
        "CREATE DATABASE {name}",
        "GRANT ALL ON {name}.* TO {name}@'127.0.0.1' IDENTIFIED BY '{password}'",
        "GRANT ALL ON `{name}\\_project\\_%`.* TO {name}@'127.0.0.1'",
    )

    def _storage(self):
        unsynced = "--debug-no-sync", "--innodb-flush-method=nosync"
        small = "--innodb-log-file-size=16M", "--innodb-file-per-table=0"
        return "--no-defaults", f"--datadir={self.folder}/data", *unsynced, *small

    def prepare(self):
        root = "--auth-root-authentication-method=normal"
        self.run("mariadb-install-db", *self._storage(), root, "--skip-test-db")

    def command(self):
        address = "--bind-address=127.0.0.1", f"--port={self.port}", "--skip-name-resolve"
        return program("mariadbd"), *self._storage(), *address, f"--socket={self.folder}/socket"

    def connect(self):
        import pymysql

        return pymysql.connect(user="root", unix_socket=f"{self.folder}/socket", autocommit=True)

    def answers(self):
        import pymysql

        try:
            self.execute("DROP USER IF EXISTS root@'127.0.0.1'")
        except pymysql.OperationalError:
            return False
        return True


class Redis(_Server):
    stop_signal = signal.SIGKILL

    @property
    def url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def command(self):
        address = "--bind", "127.0.0.1", "--port", self.port
        return program("redis-server"), *address, "--save", "", "--requirepass", self.password

    def answers(self):
        import redis

        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


SERVERS = {"postgresql": PostgreSQL, "mariadb": MariaDB}
