"""The channel against a Label Studio that we did not tune: stock SQLite, and its guards on."""

import json
import os
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count

import httpx
import numpy as np
import pytest

from campaign import facts
from campaign.folder import Campaign
from campaign.schema import Answer, Label
from campaign.settings import Settings
from label_configs.outline_change import OutlineChange
from sync import cycle, intake
from sync.channels import studio as studio_module
from sync.channels.personal_queues import PersonalQueues
from sync.channels.projects import project_id
from sync.channels.protocol import Offer, QueueSpec
from sync.channels.studio import Studio
from sync.channels.tasks import LEFT_BEHIND
from sync.errors import ChannelError
from terraloop.demo.account import Account
from tests.support.bench import new_loop
from tests.support.faults.proxy import proxy_to
from tests.support.rasters import chips
from tests.support.servers import eventually, free_ports, terraloop, up
from tests.support.studio import stock_studio
from tests.support.team import delete_all

QUESTION = OutlineChange("Outline it.")
PRELABEL = QUESTION.to_result(np.eye(64, dtype=np.uint8))
NUMBERS = count(1)


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    with stock_studio(folder, free_ports(2), USE_DEFAULT_BANNED_SUBNETS="true") as addresses:
        yield addresses


@pytest.fixture(scope="module")
def admin(addresses):
    headers = {"Authorization": f"Token {addresses.studio_token}"}
    with httpx.Client(base_url=addresses.studio_url, headers=headers, timeout=60) as client:
        yield client


@pytest.fixture
def connect(addresses):
    def connect(campaign="test"):
        return PersonalQueues(
            "stock", Studio(addresses.studio_url, addresses.studio_token), addresses.links, campaign
        )

    return connect


@pytest.fixture
def new_queue(addresses, connect):
    def new_queue():
        number = next(NUMBERS)
        person = sign_up(addresses, f"person{number}@simulated.example")
        spec = QueueSpec(number, person.email, QUESTION, paused=False)
        return person, spec, connect().open(spec, None)

    return new_queue


def sign_up(addresses, email):
    path = Studio(addresses.studio_url, addresses.studio_token).invite_path()
    return Account(addresses.studio_url + path, email, "a-test-password")


def offers(number, prelabel=PRELABEL):
    return [Offer(secrets.token_hex(16), prelabel) for _ in range(number)]


def stored(admin, address):
    query = {"project": project_id(address), "fields": "all", "page_size": 1000}
    return admin.get("/api/tasks/", params=query).json()["tasks"]


def test_offers_are_served_in_order_and_never_doubled(connect, new_queue, admin):
    person, spec, address = new_queue()
    batch = offers(2) + offers(1, [])
    first = connect().offer(address, QUESTION, batch[:2])
    assert connect().offer(address, QUESTION, batch).items() >= first.items()
    assert connect().open(spec, None) == address
    served = []
    while task := person.next_task():
        served.append(
            Offer(task["data"]["key"], [r for p in task["predictions"] for r in p["result"]])
        )
        person.submit(task["id"], [])
    assert served == batch


def test_new_edited_skipped_and_deleted_answers_are_all_collected(connect, new_queue, monkeypatch):
    monkeypatch.setattr(studio_module, "PAGE", 2)
    monkeypatch.setattr("sync.channels.personal_queues.monotonic", lambda: 0)
    person, _, address = new_queue()
    channel = connect()
    ids = list(channel.offer(address, QUESTION, offers(4)).values())
    edited, deleted = (person.submit(int(task), PRELABEL, lead_time=7) for task in ids[:2])
    person.submit(int(ids[2]), PRELABEL, was_cancelled=True)
    first = channel.collect(address, None, [])
    assert [[s.skipped for s in task.submissions] for task in first.tasks] == [
        [False],
        [False],
        [True],
        [],
    ]
    answer = first.tasks[0].submissions[0]
    assert (answer.author, answer.result, answer.seconds) == (person.email, PRELABEL, 7)

    monkeypatch.setattr("sync.channels.personal_queues.SLOWEST_COMMIT", timedelta(0))
    assert [task.id for task in channel.collect(address, first.cursor, ids[3:]).tasks] == ids[3:]
    person.http.patch(f"/api/annotations/{edited}/", json={"result": []}).raise_for_status()
    person.http.delete(f"/api/annotations/{deleted}/").raise_for_status()
    changed = channel.collect(address, first.cursor, []).tasks
    assert [[s.result for s in task.submissions] for task in changed] == [[[]], []]


def test_a_withdrawn_task_is_not_served_but_its_late_answer_arrives(connect, new_queue):
    person, _, address = new_queue()
    channel = connect()
    ids = list(channel.offer(address, QUESTION, offers(3)).values())
    on_screen = person.next_task()
    channel.withdraw(address, [*ids[:2], "999999"])
    person.submit(on_screen["id"], PRELABEL)
    assert str(person.next_task()["id"]) == ids[2]
    assert channel.collect(address, None, []).tasks[0].submissions[0].result == PRELABEL


def test_a_twin_task_is_withdrawn(connect, addresses, admin, tmp_path):
    loop, channel = new_loop(tmp_path / "campaign"), connect(campaign="twins")
    intake.add(loop, chips(tmp_path, 1)[:2])
    cycle.sync(loop, channel)
    person = sign_up(addresses, "twin@simulated.example")
    cycle.sync(loop, channel)
    task = person.next_task()
    admin.post(f"/api/projects/{task['project']}/import", json=[task["data"]]).raise_for_status()
    cycle.sync(loop, channel)
    person.submit(task["id"], [])
    assert person.next_task() is None


def test_a_deletion_between_pages_and_a_servers_own_page_limit_hide_no_task(
    connect, new_queue, admin, monkeypatch
):
    _, _, address = new_queue()
    channel, whole = connect(), Studio._page
    ids = list(channel.offer(address, QUESTION, offers(5)).values())

    def short_page(*arguments):
        page = whole(*arguments[:-1], 2)
        admin.delete(f"/api/tasks/{ids[0]}/")
        return page

    monkeypatch.setattr(Studio, "_page", short_page)
    assert [task.id for task in channel.collect(address, None, ids[3:]).tasks] == ids
    pages = channel._studio.task_pages(project_id(address), [])
    assert [str(task.id) for page in pages for task in page] == ids[1:]


def test_a_huge_or_absurd_answer_holds_up_no_other(connect, new_queue, monkeypatch):
    person, _, address = new_queue()
    channel, deep = connect(), json.loads("[" * 30 + "]" * 30)
    ids = list(channel.offer(address, QUESTION, offers(3)).values())
    sent = [([{"value": {"text": "x" * 50_000}}], -5), ([{"deep": deep}], 1e-320), (PRELABEL, 7)]
    for task, (result, seconds) in zip(ids, sent, strict=True):
        person.submit(int(task), result, lead_time=seconds)
    monkeypatch.setattr("sync.channels.transport.LARGEST_REPLY", 20_000)
    pulled = [task.submissions[0] for task in channel.collect(address, None, []).tasks]
    assert [(each.result, each.seconds) for each in pulled] == [
        (LEFT_BEHIND, None),
        (LEFT_BEHIND, 0),
        (PRELABEL, 7),
    ]


def test_a_refused_access_token_is_renewed_also_under_a_path(addresses, new_queue):
    person, _, _ = new_queue()
    token = person.http.post("/api/token/").json()["token"]
    with proxy_to(addresses.studio_url, "/studio") as proxy:
        fault = proxy.arm("expired token", "GET /studio/api/users")
        assert person.email in Studio(proxy.url, token).emails()
    assert fault.struck.is_set()


def test_a_write_that_is_redirected_is_not_taken_for_done(addresses):
    with proxy_to(addresses.studio_url) as proxy:
        proxy.arm("302")
        with pytest.raises(ChannelError, match="redirects"):
            Studio(proxy.url, addresses.studio_token).update_task(1, is_labeled=True)


def test_labels_outlive_a_member_who_deletes_everything(connect, addresses, tmp_path):
    loop = new_loop(tmp_path / "campaign", quality={"overlap": 1})
    channel = connect(campaign="vandal")
    intake.add(loop, chips(tmp_path, 16)[:2])
    cycle.sync(loop, channel)
    person = sign_up(addresses, "vandal@simulated.example")
    cycle.sync(loop, channel)
    answers = [person.submit(person.next_task()["id"], PRELABEL) for _ in range(6)]
    project = person.project()

    def after_a_sync():
        cycle.sync(loop, channel)
        with loop.campaign.session() as session:
            return session.query(Label).count(), facts.problem("deletion").get(session)

    assert after_a_sync() == (6, None)
    person.http.delete(f"/api/annotations/{answers[0]}/").raise_for_status()
    assert after_a_sync() == (5, None)
    for action, told in (("_annotations", "still count: 5"), ("", "tasks were deleted")):
        delete_all(person, project, f"delete_tasks{action}")
        labels, warning = after_a_sync()
        assert labels == 5
        assert told in warning
        assert person.next_task()

    person.http.delete(f"/api/projects/{project}/").raise_for_status()
    labels, warning = after_a_sync()
    assert labels == 5
    assert "made again" in warning
    person = sign_up(addresses, person.email)
    person.submit(person.next_task()["id"], PRELABEL)
    assert after_a_sync()[0] == 6


def test_a_person_can_see_that_they_are_paused(connect, new_queue):
    person, spec, address = new_queue()
    assert connect().open(replace(spec, paused=True), address) == address
    assert (
        person.http.get(f"/api/projects/{project_id(address)}/")
        .json()["title"]
        .startswith("Paused")
    )


def test_a_deleted_project_is_made_again_and_a_strangers_is_never_used(connect, new_queue):
    person, spec, address = new_queue()
    channel = connect()
    channel.open(spec, address)
    person.http.delete(f"/api/projects/{project_id(address)}/").raise_for_status()
    with pytest.raises(ChannelError):
        channel.collect(address, None, [])
    rebuilt = channel.open(spec, address)
    assert rebuilt != address

    _, _, strangers = new_queue()
    assert connect().open(spec, f"{project_id(strangers)}@0") == rebuilt


def test_prelabels_that_an_import_drops_are_put_back(connect, new_queue, admin, monkeypatch):
    _, _, address = new_queue()
    whole = PersonalQueues._task
    monkeypatch.setattr(PersonalQueues, "_task", lambda *a: {**whole(*a), "predictions": []})
    connect().offer(address, QUESTION, offers(3))
    assert [[p["result"] for p in t["predictions"]] for t in stored(admin, address)] == [
        [PRELABEL]
    ] * 3


def test_every_prelabel_arrives_while_sqlite_is_under_load(connect, new_queue, admin):
    channel = connect()
    crowd = [new_queue() for _ in range(6)]
    _, _, address = new_queue()

    def work_fast(person, tasks):
        for task in tasks:
            person.http.post(f"/api/tasks/{task}/annotations/", json={"result": PRELABEL})
            time.sleep(0.7)

    def offer(batch):
        with suppress(ChannelError):  # The next sync would try again.
            return channel.offer(address, QUESTION, batch)

    work = [
        (person, channel.offer(busy, QUESTION, offers(20)).values()) for person, _, busy in crowd
    ]
    offered = 0
    with ThreadPoolExecutor(6) as pool:
        load = [pool.submit(work_fast, *job) for job in work]
        while not all(worker.done() for worker in load):
            offered += len(eventually(partial(offer, offers(3)), 300))
    assert sum(t["total_annotations"] for _, _, busy in crowd for t in stored(admin, busy)) > 100
    assert offered
    assert [len(task["predictions"]) for task in stored(admin, address)] == [1] * offered


def test_up_uses_an_existing_studio_with_a_personal_access_token(addresses, admin, tmp_path):
    """This one refuses our webhook, so the answer can only arrive by polling."""
    environment = os.environ | {
        "LABEL_STUDIO_URL": addresses.studio_url,
        "LABEL_STUDIO_API_KEY": admin.post("/api/token/").json()["token"],
        "TERRALOOP_QUEUES__POLL_SECONDS": "2",
    }
    campaign = Campaign.create(tmp_path / "campaign", Settings(kind="change"))
    terraloop("-C", campaign.folder, "add", *chips(tmp_path, 4)[:2], check=True)
    projects = admin.get("/api/projects/").json()["count"]
    with up(campaign.folder, "--port", *free_ports(1), env=environment) as (_, link):
        person = Account(link, "newcomer@simulated.example", "a-test-password")
        person.submit(eventually(person.next_task)["id"], [])
        with campaign.session() as session:
            eventually(lambda: session.get(Answer, 1))
    assert admin.get("/api/projects/").json()["count"] == projects + 1
    assert "refuses a webhook" in (campaign.private / "logs" / "sync.log").read_text()
    by_hand = terraloop("-C", campaign.folder, "sync", "--refit", "--json", env=environment)
    assert json.loads(by_hand.stdout) == {"new_answers": 0, "new_version": None}


@pytest.mark.parametrize("token", ["wrong\ntoken", "wrong-tökén"])
def test_a_token_that_cannot_be_sent_is_not_quoted(addresses, token):
    with pytest.raises(ChannelError, match="refused the token") as refusal:
        Studio(addresses.studio_url, token).emails()
    assert "wrong" not in str(refusal.value)


def test_a_wrong_token_is_one_line_that_does_not_quote_it(addresses, tmp_path):
    Campaign.create(tmp_path, Settings(kind="change"))
    environment = os.environ | {
        "LABEL_STUDIO_URL": addresses.studio_url,
        "LABEL_STUDIO_API_KEY": "wrong-token",
    }
    done = terraloop("-C", tmp_path, "up", "--port", *free_ports(1), env=environment)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "refused the token" in line
    assert "wrong" not in line
