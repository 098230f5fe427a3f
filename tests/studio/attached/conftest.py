"""Real Label Studio and the real backend. The jobs are run by hand, on an instant learner."""

import json
import sys
import threading
from dataclasses import dataclass

import pytest
from sqlalchemy import select
from werkzeug.serving import make_server

from campaign.folder import Campaign
from campaign.schema import Entry, ProjectTask
from campaign.settings import Settings
from sync.loop import Loop
from sync.refit import refit
from sync.rescore import rescore
from sync.retrain import retrain
from terraloop import cli
from terraloop.serving.addresses import Addresses
from terraloop.serving.backend import create_app
from terraloop.serving.connection import sync_fully
from terraloop.serving.model_server import ProjectsBackend
from tests.support.bench import ScriptedLearner
from tests.support.rasters import chips
from tests.support.servers import free_ports
from tests.support.team import file_server, pair_config, teams_studio


@pytest.fixture(scope="package")
def team(tmp_path_factory):
    with teams_studio(tmp_path_factory.mktemp("team")) as team:
        yield team


@pytest.fixture
def files(tmp_path):
    with file_server(tmp_path) as server:
        yield server


@dataclass
class Home:
    campaign: Campaign
    addresses: Addresses
    learner: ScriptedLearner
    run: object

    def loop(self, project):
        return Loop.of(Campaign(self.campaign.project_folder(project.id)))

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def sync(self, project):
        return sync_fully(self.loop(project))

    def learn(self, project):
        loop = self.loop(project)
        refit(loop)
        retrain(loop, force=True)
        rescore(loop)
        self.sync(project)

    def entries(self, project):
        """By task, with their labels."""
        loop = self.loop(project)
        with loop.campaign.session() as session:
            tasks = select(ProjectTask.id, Entry).join(Entry, Entry.tile_id == ProjectTask.tile_id)
            found = dict(
                session.execute(tasks.where(Entry.question == loop.kind.learned.name)).all()
            )
            for entry in found.values():
                _ = entry.label and entry.label.value
        return found


@pytest.fixture
def home(team, files, tmp_path, monkeypatch, capsys):
    for name, value in team.environment.items():
        monkeypatch.setenv(name, value)
    learner = ScriptedLearner()
    monkeypatch.setattr("sync.kinds.project.Segmentation", lambda: learner)
    settings = Settings(
        kind="change",
        imagery={"hosts": [files.host], "validation_share": 0},
        queues={"blind_share": 0, "prelabel_saving": 0},
        quality={"audit_share": 0},
    )
    loop = Loop.of(Campaign.create(tmp_path / "home", settings))
    addresses = Addresses.of(loop.campaign, *free_ports(1))
    addresses.remember(loop.campaign)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["", "-C", *map(str, [loop.campaign.folder, *arguments])])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        assert bool(stopped.value.code) == fails, (stopped.value.code, capsys.readouterr().out)
        return capsys.readouterr().out + (stopped.value.code or "")

    app = create_app(loop, addresses, ProjectsBackend(loop, addresses))
    server = make_server("127.0.0.1", addresses.port, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield Home(loop.campaign, addresses, learner, run)
    server.shutdown()


@pytest.fixture
def pairs(team, files, tmp_path):
    """Makes a project of before and after chips, and gives it with its tasks' ids."""

    def pairs(count, config=None, **settings):
        chips(tmp_path, count, name="chip{:04}".format)
        project = team.project(config or pair_config(), **settings)
        return project, project.add_pairs(files.url, tmp_path)

    return pairs
