"""What must be the same in SQLite, PostgreSQL and MariaDB."""

import json
import math
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from filelock import Timeout
from sqlalchemy import select

from campaign import facts
from campaign.activity import Event, Topic, note
from campaign.errors import CampaignError
from campaign.folder import Campaign
from campaign.schema import Annotator, Answer, Assignment, ProjectTask
from campaign.settings import Settings
from sync import cycle
from sync.loop import Loop
from tests.support.servers import eventually

pytestmark = pytest.mark.storage

NOW = datetime(2040, 2, 29, 23, 59, 59, 999_999, UTC)
HOLD = """
import pathlib, sys
from campaign.folder import Campaign
with Campaign(pathlib.Path(sys.argv[1])).lock("sync"):
    print("held", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def campaign(tmp_path, database):
    return Campaign.create(tmp_path / "campaign", Settings(kind="change"), database())


def is_free(campaign, name):
    def attempt():
        try:
            with campaign.lock(name).acquire(blocking=False):
                return True
        except Timeout:
            return False

    with ThreadPoolExecutor(1) as other:
        return other.submit(attempt).result()


def test_awkward_values_come_back_as_they_went_in(bench, rng):
    campaign = bench(tiles=2, people=["ann"])
    task = campaign.queue("ann")[0]
    campaign.draw(task, "ann", campaign.truth(task))
    campaign.sync()
    names = ["Zoe", "zoe", "zoe ", "zoé", "🌍", "🌎"]
    result = ["\0", "\ud800", math.inf, json.loads("[" * 50 + "]" * 50), "7, " * 6_000_000]
    noise = rng.integers(0, 256, (1024, 1024), np.uint8)
    with campaign.session() as session:
        session.add_all(Annotator(email=n, enrolled=False, last_active=NOW) for n in names)
        session.add(
            ProjectTask(
                id=2**40, links=result[:4], shuffle=0, changed_at="", overlap=1, is_open=True
            )
        )
        answer = session.scalars(select(Answer)).one()
        answer.result, answer.value, answer.seconds = result, noise, 0.1 + 0.2
        note(session, Topic.REFUSED, "a\0b", "")
    with campaign.session() as session:
        theirs = select(Annotator.email).filter_by(last_active=NOW)
        assert session.scalars(theirs.order_by(Annotator.email)).all() == names
        assert session.scalars(theirs.filter_by(email="zoe")).all() == ["zoe"]
        assert session.scalar(select(Annotator.last_active).filter_by(email="🌍")) == NOW
        assert session.get_one(ProjectTask, 2**40).links == result[:4]
        answer = session.scalars(select(Answer)).one()
        assert (answer.result, answer.seconds) == (result, 0.1 + 0.2)
        np.testing.assert_array_equal(answer.value, noise)
        assert session.scalar(select(Event.actor)) == "a\N{REPLACEMENT CHARACTER}b"


def test_a_session_sees_what_was_committed_since_it_began(campaign):
    with campaign.session() as early:
        assert facts.RANKING.get(early) == 0
        with campaign.session() as later:
            facts.RANKING.set(later, 7)
        assert facts.RANKING.get(early) == 7


def test_a_lock_is_reentrant_in_one_thread_and_keeps_others_out(campaign, tmp_path, database):
    other = Campaign.create(tmp_path / "other", Settings(kind="change"), database())
    with campaign.lock("sync"):
        with campaign.lock("sync").acquire(blocking=False):
            pass
        assert not is_free(campaign, "sync")
        assert not is_free(Campaign(campaign.folder), "sync")
        assert is_free(campaign, "training")
        assert is_free(other, "sync")
    assert is_free(campaign, "sync")


def test_a_killed_holder_gives_its_lock_up(campaign):
    command = [sys.executable, "-c", HOLD, campaign.folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        assert not is_free(campaign, "sync")
        holder.kill()
    eventually(lambda: is_free(campaign, "sync"))


def test_workers_that_sync_at_once_never_assign_a_tile_twice(bench):
    campaign = bench(tiles=30, quality={"overlap": 1})
    campaign.channel.people += ["ann", "bo", "cy"]
    start = threading.Barrier(3)

    def work(_):
        loop = Loop.of(Campaign(campaign.loop.campaign.folder))
        start.wait()
        cycle.sync(loop, campaign.channel)

    with ThreadPoolExecutor(3) as workers:
        list(workers.map(work, range(3)))
    assert sorted(a.entry_id for a in campaign.all(Assignment)) == list(range(1, 31))


def test_another_campaigns_database_is_refused(campaign, tmp_path, database):
    other = Campaign.create(tmp_path / "other", Settings(kind="change"), database())
    (campaign.private / "secrets.json").write_text(other.secrets.model_dump_json())
    with pytest.raises(CampaignError, match="holds another campaign"):
        Campaign(campaign.folder)
