"""docker-compose.yml without Docker: its commands and variables, run as plain processes."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.databases import FOLDERS, PostgreSQL, program
from tests.support.servers import COMMAND, eventually, free_ports

FILE = Path(__file__).parents[2] / "docker-compose.yml"
PASSWORDS = [
    f"{owner}_PASSWORD" for owner in ("POSTGRES", "DATABASE", "STUDIO_DATABASE", "REDIS", "STUDIO")
]
HOSTS = r"^postgres$|(?<=[@/])(postgres|redis|label-studio|backend\.internal)(?=:\d)|0\.0\.0\.0"


def variables(imagery):
    """As the manual has them made."""
    made = {name: secrets.token_hex(20) for name in (*PASSWORDS, "STUDIO_TOKEN", "STUDIO_SECRET")}
    return made | {"IMAGERY": str(imagery)}


def config(environment, *options):
    command = [program("docker-compose"), "-f", FILE, "--env-file", os.devnull, *options]
    command += ["config", "--format", "json"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


class Deployment:
    """Every host is loopback, each port is a free one, and each volume is a folder."""

    def __init__(self, folder, postgres, stack, environment):
        self.folder, self.postgres, self._stack = folder, postgres, stack
        self.file = json.loads(config(environment).stdout)
        self.services, self.processes = self.file["services"], {}
        self.ports = dict(zip(("6379", "8080", "9090"), free_ports(3), strict=True))
        self.ports["5432"] = postgres.port

    def here(self, name, text):
        for volume in self.services[name].get("volumes", ()):
            (source := self.folder / volume["source"]).mkdir(exist_ok=True)
            text = re.sub(f"^{volume['target']}", str(source), text)
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda x: str(self.ports[x[0]]), text)
        return re.sub(HOSTS, "127.0.0.1", text)

    def run(self, name, *arguments):
        """As `docker compose run`. Gives what it printed."""
        done = subprocess.run(**self._call(name, arguments), capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def is_healthy(self, name):
        """As Docker would find."""
        if process := self.processes.get(name):
            assert process.poll() is None, self.log(name)
        _, *test = self.services[name]["healthcheck"]["test"]
        call = self._call(name, test, has_entrypoint=False)
        return subprocess.run(**call, capture_output=True).returncode == 0

    def wait_for(self, name):
        eventually(lambda: self.is_healthy(name) or time.sleep(1), 600)

    def start(self, name):
        """As `docker compose up -d`, with whatever it depends on."""
        if name in self.processes:
            return
        for needed in self.services[name].get("depends_on", ()):
            self.start(needed)
        for needed in self.services[name].get("depends_on", ()):
            self.wait_for(needed)
        if name == "postgres":  # What the image does with the scripts that it is given.
            (script,) = (self.file["configs"][c["source"]] for c in self.services[name]["configs"])
            self.as_admin(
                "psql", "--set=ON_ERROR_STOP=1", "--dbname=postgres", input=script["content"]
            )
            self.processes[name] = None
            return
        with (self.folder / f"{name}.log").open("a") as log:
            call = self._call(name, self.services[name]["command"])
            self.processes[name] = subprocess.Popen(**call, stdout=log, stderr=log)
        self._stack.callback(self.stop, name)

    def stop(self, name):
        if process := self.processes.pop(name, None):
            process.terminate()
            process.wait()

    def as_admin(self, tool, *arguments, **options):
        """A command inside the postgres service."""
        login = f"--host={self.postgres.folder}", "--port=5432", "--username=admin"
        call = self._call("postgres", [tool, *login, *arguments])
        subprocess.run(**call, **options, check=True)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _call(self, name, words, has_entrypoint=True):
        service, words = self.services[name], [self.here(name, word) for word in words]
        is_ours = "build" in service
        if is_ours and (has_entrypoint or words[0] == "terraloop"):
            words = [*COMMAND, *words[not has_entrypoint :]]
        theirs = {key: self.here(name, value) for key, value in service["environment"].items()}
        path = [str(Path(sys.executable).parent), os.environ["PATH"], *map(str, FOLDERS)]
        return {
            "args": words,
            "cwd": self.here(name, "/campaign") if is_ours else self.folder,
            "env": os.environ | theirs | {"PATH": os.pathsep.join(path), "no_proxy": "127.0.0.1"},
            "text": True,
        }


@contextmanager
def deployment(folder, environment):
    with PostgreSQL() as postgres, ExitStack() as stack:
        yield Deployment(folder, postgres, stack, environment)
