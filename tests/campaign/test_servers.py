"""What only a database on a server can meet."""

import os
import shutil
import subprocess
import time

import pytest
from sqlalchemy import make_url
from typer.testing import CliRunner

from campaign import facts, locks, moving
from campaign.errors import CampaignError
from campaign.folder import PROJECT_KIND, Campaign
from campaign.servers import URL_VARIABLE
from campaign.settings import Settings
from terraloop.cli import app
from tests.support.databases import SERVERS, program
from tests.support.formats import contents, unpack
from tests.support.servers import eventually

CHANGE = Settings(kind="change")


@pytest.fixture(params=SERVERS)
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def url(server):
    return server.new_database()


@pytest.fixture
def campaign(tmp_path, url):
    return Campaign.create(tmp_path / "campaign", CHANGE, url)


def ranking(campaign):
    with campaign.session() as session:
        return facts.RANKING.get(session)


def add_project(home, number):
    project = Campaign.create(home.project_folder(number), Settings(kind=PROJECT_KIND))
    with project.session() as session:
        facts.RANKING.set(session, number)
    project.close()


def everything(folder):
    home = Campaign(folder)
    return [contents(home), *(contents(Campaign(home.project_folder(n))) for n in home.projects())]


@pytest.mark.parametrize(
    "url",
    ["hunter2", "oracle://a:hunter2@h/d", "mariadb://a:hunter2@h", "postgres://a:b@hunter2@h/d"],
)
def test_a_malformed_url_is_not_repeated(tmp_path, url):
    with pytest.raises(CampaignError, match="must be postgresql://") as raised:
        Campaign.create(tmp_path / "campaign", CHANGE, url)
    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "campaign").exists()


def test_the_password_stays_in_the_private_folder(server, url, tmp_path):
    with pytest.raises(CampaignError, match="Cannot open") as raised:
        Campaign.create(tmp_path, CHANGE, url.replace(server.password, f"{server.password}x"))
    campaign = Campaign.create(tmp_path, CHANGE, url)
    assert (
        server.password
        not in f"{raised.value} {campaign.database.place} {campaign.database.place!r}"
    )
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [p for p in files if server.password in p.read_text()] == [
        campaign.private / "database-url"
    ]


def test_a_campaign_opens_only_its_own_database(server, url, campaign, tmp_path, monkeypatch):
    with pytest.raises(CampaignError, match="has tables in it"):
        Campaign.create(tmp_path / "second", CHANGE, url)
    monkeypatch.setenv(URL_VARIABLE, empty := server.new_database())
    with pytest.raises(CampaignError, match="holds no campaign"):
        Campaign(campaign.folder)
    Campaign.create(tmp_path / "second", CHANGE, empty)
    with pytest.raises(CampaignError, match="holds another campaign"):
        Campaign(campaign.folder)
    (campaign.private / "database-url").unlink()
    with pytest.raises(CampaignError, match="has lost"):
        Campaign(campaign.folder)


def test_machines_that_share_no_folder_share_the_locks(campaign, tmp_path):
    elsewhere = Campaign(shutil.copytree(campaign.folder, tmp_path / "elsewhere"), may_be_copy=True)
    with campaign.lock("sync"), pytest.raises(TimeoutError):
        elsewhere.lock("sync").acquire(blocking=False)


def test_a_copied_folder_never_writes_to_the_original_s_database(campaign, tmp_path):
    add_project(campaign, 7)
    copy = shutil.copytree(campaign.folder, tmp_path / "copy")
    with pytest.raises(CampaignError, match=r"is a copy of .*--to-file"):
        Campaign(copy)
    assert CliRunner().invoke(app, ["-C", str(copy), "database", "--to-file"]).exit_code == 0
    with Campaign(copy).session() as session:
        facts.RANKING.set(session, 5)
    assert ranking(Campaign(campaign.folder.rename(tmp_path / "moved"))) == 0
    assert ranking(Campaign(copy / "projects" / "7")) == 7


def test_a_silent_holder_loses_its_lock_and_cannot_write(campaign, monkeypatch):
    monkeypatch.setattr(locks, "LEASE", 2)
    alive, silent = Campaign(campaign.folder), Campaign(campaign.folder)

    def take():
        try:
            return campaign.lock("sync").acquire(blocking=False)
        except TimeoutError:
            return None

    with alive.lock("training"):
        monkeypatch.setattr(locks._Hold, "_renew", lambda hold: None)
        with silent.lock("sync"), eventually(take):
            with pytest.raises(CampaignError, match="was not stored"), silent.session() as session:
                facts.RANKING.set(session, 1)
            time.sleep(0.2)
        assert ranking(alive) == ranking(silent) == 0  # The one that renewed can still commit.


def test_a_crash_of_the_server_is_one_clear_error_and_work_goes_on(server, campaign):
    with campaign.lock("sync"), campaign.session() as session:
        facts.RANKING.set(session, 1)

    def interrupted():
        with campaign.session() as session:
            facts.RANKING.set(session, 2)
            server.stop()

    idle = Campaign(campaign.folder)
    try:
        with pytest.raises(CampaignError, match="Check the server"):
            interrupted()
        with pytest.raises(CampaignError, match="Cannot take the sync lock"):
            campaign.lock("sync").acquire()
    finally:
        server.start()
    with campaign.lock("sync"):
        assert ranking(campaign) == ranking(idle) == 1


def test_a_campaign_moves_to_a_server_and_back_with_its_projects(url, tmp_path):
    def move(option):
        arguments = ["-C", str(tmp_path), "database", option]
        return CliRunner().invoke(app, arguments, env={URL_VARIABLE: url}).output

    unpack("0001", tmp_path)
    add_project(Campaign(tmp_path), 3)
    before = everything(tmp_path)
    with Campaign(tmp_path).lock("up"), pytest.raises(CampaignError, match="in use"):
        moving.to_server(Campaign(tmp_path), url)
    assert move("--to-server").startswith(url.partition(":")[0])
    assert list(tmp_path.rglob("campaign.db")) == []
    add_project(Campaign(tmp_path), 4)
    on_server = everything(tmp_path)
    assert on_server[:2] == before
    assert ranking(Campaign(tmp_path / "projects" / "4")) == 4
    assert move("--to-file") == f"{tmp_path / 'campaign.db'}\n"
    assert len(list(tmp_path.rglob("campaign.db"))) == 3
    assert everything(tmp_path) == on_server


def test_the_manuals_backup_restores_everything(server, url, tmp_path):
    unpack("0001", tmp_path)
    add_project(Campaign(tmp_path), 3)
    before = everything(tmp_path)
    moving.to_server(Campaign(tmp_path), url)
    name, annex = make_url(url).database, Campaign(tmp_path / "projects" / "3").database.place.annex

    def run(tool, *arguments, dump=None):
        command, secret = [program(tool), *arguments], {"MYSQL_PWD": server.password}
        return subprocess.check_output(command, input=dump, env=os.environ | secret)

    if server.scheme == "postgresql":
        dump = run("pg_dump", "--format=custom", url)
        server.execute(f"DROP DATABASE {name} WITH (FORCE)", f"CREATE DATABASE {name} OWNER {name}")
        run("pg_restore", "--no-owner", "--dbname", url, dump=dump)
    else:
        login = "--no-defaults", "--host=127.0.0.1", f"--port={server.port}", f"--user={name}"
        dump = run("mariadb-dump", *login, "--single-transaction", "--hex-blob", "-B", name, annex)
        server.execute(f"DROP DATABASE {name}", f"DROP DATABASE {annex}")
        run("mariadb", *login, dump=dump)
    assert everything(tmp_path) == before
