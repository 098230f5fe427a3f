"""A campaign on real Label Studio, worked on while faults strike in an order that a seed gives."""

import random
import shutil
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import numpy as np

from campaign.folder import Campaign
from campaign.settings import Settings
from sync import intake
from sync.loop import SYNC_LOCK, Loop
from terraloop.demo import scenes
from terraloop.demo.account import Account
from terraloop.serving.addresses import Addresses
from terraloop.serving.embedded_studio import embedded_studio
from terraloop.serving.processes import Service
from tests.support.crowd import Crowd
from tests.support.faults import audit
from tests.support.faults.machine import Disk, Processes
from tests.support.faults.proxy import proxy_to
from tests.support.servers import eventually, free_ports
from tests.support.studio import migrate
from tests.support.team import Team

PEOPLE, PACE, FULL_SECONDS = 4, 0.6, 3
READ, IMPORT, ANY = "GET /api/tasks", "POST .*/import", "(?!GET /api/users|POST /api/token)"
# Where each kind of fault strikes, and which requests it may pick from.
ON_THE_WIRE = [
    ("api", "429", [READ, IMPORT]),
    ("api", "500", [READ, ANY]),
    ("api", "500 after", [IMPORT]),
    ("api", "dropped after", [IMPORT, READ]),
    ("api", "time-out", [READ, IMPORT]),
    ("api", "time-out after", [IMPORT]),
    ("api", "late", [IMPORT]),
    ("api", "expired token", [READ, IMPORT]),
    ("webhook", "dropped", ["POST"]),
    ("webhook", "repeated", ["POST"]),
]
SETTINGS = {
    "kind": "change",
    "assist": {"enabled": False},
    "queues": {"poll_seconds": 4, "prelabel_saving": 0},
    "quality": {"overlap": 2, "bar": 0.01},
    "training": {"steps": 3, "retrain_every": 50},
    "selection": {"minutes": 0.02},
}


@dataclass
class Aftermath:
    loop: Loop
    crowd: Crowd
    faults: Counter
    crashes: Counter
    tasks: list
    unawaited: list
    labels: dict
    rebuilt: dict

    def breaches(self):
        return {
            "lost": audit.lost(self.loop, self.crowd.sent),
            "stored twice": audit.stored_twice(self.loop),
            "doubled": audit.doubled(self.loop, self.tasks, self.unawaited),
            "unlike a rebuild": audit.unlike(self.labels, self.rebuilt),
        }


def weather(folder, seed, workers, side, rounds=1, gusts=1):
    """A round kills each process, fills each disk, and has `gusts` of each fault on the wire.

    `side` is the scene's, which is cut at 64 pixels.
    """
    with ExitStack() as disks:
        ours, theirs = (disks.enter_context(Disk(folder / name)) for name in ("ours", "theirs"))
        loop, truth = _campaign(ours.folder / "campaign", folder, seed, side)
        loop.campaign.close()
        shutil.copytree(loop.campaign.folder, folder / "blank")
        with ExitStack() as servers:
            storm = _Storm(servers, folder, loop, {"ours": ours, "theirs": theirs}, workers)
            crowd = Crowd(loop, truth, storm.sign_up(), seed)
            storm.blow(crowd, random.Random(seed), rounds, gusts)
            # The workers are left to catch up by themselves. If they cannot, the audit says so.
            with suppress(AssertionError):
                eventually(lambda: not audit.lost(loop, crowd.sent), 90)
                eventually(lambda: not audit.doubled(loop, storm.tasks(), storm.api.unawaited), 30)
            with loop.campaign.lock(SYNC_LOCK):
                tasks = storm.tasks()
                servers.close()
        loop.campaign.close()
        shutil.copytree(loop.campaign.folder, folder / "campaign")
    loop, blank = (Loop.of(Campaign(folder / name)) for name in ("campaign", "blank"))
    audit.rebuild(loop, blank)
    labels = map(audit.labels_after_refit, (loop, blank))
    seen = storm.faults, storm.processes.crashes, tasks, storm.api.unawaited
    return Aftermath(loop, crowd, *seen, *labels)


def _campaign(folder, imagery, seed, side):
    before, after, masks = scenes.generate(imagery, side=side)
    loop = Loop.of(Campaign.create(folder, Settings(**SETTINGS)))
    loop.rng = np.random.default_rng(seed)
    intake.add(loop, [before, after], masks, tile_size=64)
    return loop, {"generated": masks}


class _Storm:
    def __init__(self, stack, folder, loop, disks, workers):
        self.faults, self.disks = Counter(), disks
        self.ours = ["backend", *workers]
        host = Campaign.create(disks["theirs"].folder / "studio", Settings(kind="change"))
        at = Addresses.of(host, *free_ports(2))
        self.api = stack.enter_context(proxy_to(at.studio_url))
        self.webhook = stack.enter_context(proxy_to(at.links.studio_url))
        self.processes = stack.enter_context(Processes(folder / "logs"))
        migrate(host.folder)
        self.processes.start(embedded_studio(host, at))
        eventually(lambda: at.is_listening(at.studio_port))
        self.team = Team(at.studio_url, at.studio_token, None)

        replace(at, studio_port=None).remember(loop.campaign)
        environment = {
            "LABEL_STUDIO_URL": self.api.url,
            "LABEL_STUDIO_API_KEY": self.team.api("POST", "token/")["token"],
            "TERRALOOP_SERVER__WEBHOOK_URL": self.webhook.url,
        }
        first_look = self.api.arm(None, "GET /api/users"), self.api.arm(None, "GET /api/users")
        for name in self.ours:
            part = ["serve"] if name == "backend" else ["worker", "--only", name]
            command = ["terraloop", "-C", str(loop.campaign.folder), *part]
            self.processes.start(Service(name, command, environment))
        eventually(first_look[1].struck.is_set)  # Whoever signs up from now on is new.

    def sign_up(self):
        self._arm(random, "api", "500 after", ["POST /api/projects/?$"])
        link = self.team.url + self.team.api("GET", "invite")["invite_url"]
        names = (f"person-{number}@simulated.example" for number in range(PEOPLE))
        return [Account(link, name, "a-test-password") for name in names]

    def blow(self, crowd, rng, rounds, gusts):
        heavy = [*(("kill", name) for name in [*self.ours, "label-studio"]), ("fill", "theirs")]
        with crowd.at_work(PACE):
            for _ in range(rounds):
                blows = [*rng.sample(heavy, len(heavy)), ("fill", "ours")]
                deck = rng.sample(ON_THE_WIRE * gusts, len(ON_THE_WIRE) * gusts)
                for number, (blow, name) in enumerate(blows):
                    armed = [self._arm(rng, *fault) for fault in deck[number :: len(blows)]]
                    time.sleep(rng.uniform(0, 1.5))
                    self._strike(blow, name)
                    self._wait(armed, crowd, PEOPLE)
            # The last answers can come only by a sweep, from a worker that had its disk full.
            self.webhook.always = "dropped"
            self._wait([], crowd, PEOPLE)

    def tasks(self):
        """Read without any of Terraloop's code."""
        found = []
        for project in self.team.api("GET", "projects/")["results"]:
            query = {"project": project["id"], "fields": "all", "page_size": 10**5}
            query["include"] = "id,data,is_labeled,annotations"
            found += self.team.api("GET", "tasks/", params=query)["tasks"]
        return found

    def _arm(self, rng, where, kind, targets):
        self.faults[f"{where}: {kind}"] += 1
        return getattr(self, where).arm(kind, rng.choice(targets))

    def _strike(self, blow, name):
        self.faults[f"{blow}: {name}"] += 1
        if blow == "kill":
            self.processes.kill(name)
        else:
            users = self.ours if name == "ours" else ["label-studio"]
            with self.disks[name].full(self.processes, users):
                time.sleep(FULL_SECONDS)

    def _wait(self, armed, crowd, answers):
        """Until these have struck, and work has gone on."""
        before = len(crowd.sent)
        eventually(lambda: all(fault.struck.is_set() for fault in armed), 300)
        eventually(lambda: len(crowd.sent) >= before + answers, 180)
