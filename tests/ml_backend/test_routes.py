import io

import numpy as np
import pytest
from PIL import Image

from campaign.schema import Tile
from ml_backend.routes import Links
from terraloop.serving.backend import create_app
from terraloop.serving.job_queue import JobQueue


@pytest.fixture
def served(bench):
    campaign = bench(tiles=4, people=["ann"])
    links = Links("", "", campaign.loop.campaign.secrets.signing_key)
    return campaign, links, create_app(campaign.loop).test_client()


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
    for headers in ({}, links.webhook_headers(2), {"Authorization": "é"}):
        assert client.post(links.webhook(1), headers=headers).status_code == 401
    assert len(jobs) == 0
    for _ in range(3):
        assert client.post(links.webhook(1), headers=links.webhook_headers(1)).status_code == 200
    assert len(jobs) == 1
