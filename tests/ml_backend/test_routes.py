import io

import numpy as np
import pytest
from PIL import Image

from campaign.schema import Tile
from terraloop.serving.addresses import Addresses
from terraloop.serving.backend import create_app
from terraloop.serving.job_queue import JobQueue
from terraloop.serving.model_server import ProjectsBackend


@pytest.fixture
def served(bench):
    campaign = bench(tiles=4, people=["ann"])
    loop, addresses = campaign.loop, Addresses.of(campaign.loop.campaign)
    app = create_app(loop, addresses, ProjectsBackend(loop, addresses))
    return campaign, addresses.links, app.test_client()


def test_a_tasks_key_opens_its_two_pictures_and_nothing_else(served):
    campaign, links, client = served
    task = campaign.queue("ann")[0]
    (tile,) = campaign.all(Tile, Tile.id == campaign.entry(task).tile_id)
    for view, folder in (("before", campaign.before), ("after", campaign.after)):
        reply = client.get(links.picture(task.offer.key, view))
        assert reply.headers["Access-Control-Allow-Origin"] == "*"
        np.testing.assert_array_equal(
            Image.open(io.BytesIO(reply.data)), Image.open(folder / f"{tile.name}.png")
        )
    assert client.get(links.picture(task.offer.key, "label")).status_code == 404
    assert client.get(links.picture("0" * 32, "after")).status_code == 404


def test_a_lost_image_fails_without_naming_a_path(served):
    campaign, links, client = served
    campaign.after.rename(campaign.after.with_name("moved"))
    reply = client.get(links.picture(campaign.queue("ann")[0].offer.key, "after"))
    assert reply.status_code == 503
    assert "imagery" not in reply.text


def test_a_webhook_needs_its_own_queues_signature_and_wakes_the_job_once(served):
    campaign, links, client = served
    jobs = JobQueue(campaign.loop.campaign, "sync")
    url, others = links.webhook("queue", 1), [("queue", 2), ("project", 1)]
    for headers in ({}, *(links.webhook_headers(*hook) for hook in others), {"Authorization": "é"}):
        assert client.post(url, headers=headers).status_code == 401
    assert len(jobs) == 0
    for _ in range(3):
        assert client.post(url, headers=links.webhook_headers("queue", 1)).status_code == 200
    assert len(jobs) == 1


@pytest.mark.parametrize("prefix", ["", "/queues"])
def test_only_health_is_open_and_even_it_refuses_a_wrong_password(served, prefix):
    _, links, client = served
    wrong = links.credentials.user, "é"
    assert client.get(f"{prefix}/health").json == {"status": "UP"}
    assert client.get(f"{prefix}/health", auth=wrong).status_code == 401
    for route in ("setup", "predict", "webhook", "train"):
        for options in ({}, {"auth": wrong}, {"headers": links.webhook_headers("project", 1)}):
            reply = client.post(f"{prefix}/{route}", json={"project": "1.1"}, **options)
            assert reply.status_code == 401


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"project": "x"}', b'{"project": "1.1", "tasks": [{"data": 1}]}']
)
def test_a_malformed_call_is_told_what_is_wrong(served, body):
    _, links, client = served
    reply = client.post("/predict", data=body, auth=tuple(vars(links.credentials).values()))
    assert (reply.status_code, ": " in reply.json["error"]) == (400, True)
