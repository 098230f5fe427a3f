"""One analyst sifts tiles and labels an area sample, in real Label Studio and Chromium."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import select

from campaign.folder import Campaign
from campaign.schema import Assignment, Entry, Label, Tile
from imagery.masks import read_mask
from sync.loop import Loop
from terraloop.demo import scenes
from terraloop.demo.account import Account
from tests.support.editor import Editor, chromium
from tests.support.servers import eventually, free_ports, in_process, up

ANALYST = "analyst@example.com"
SETTINGS = """
kind = "change"
triage = {enabled = true}
queues = {poll_seconds = 3600}
quality = {overlap = 1}
training = {steps = 30, retrain_every = 1000}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triage") / "campaign"
    before, after, masks = scenes.generate(folder.parent, side=1024)
    in_process("init", folder)
    (folder / "terraloop.toml").write_text(SETTINGS)
    in_process("-C", folder, "add", before, after, "--tile-size", 128)
    port, studio_port = free_ports(2)
    with up(folder, "--port", port, "--studio-port", studio_port) as (_, link), chromium() as page:
        account, editor = Account(link, ANALYST, "a-test-password"), Editor(page)
        eventually(lambda: account.project("Triage"))
        editor.log_in(url := f"http://127.0.0.1:{studio_port}", ANALYST)
        loop, truth = Loop.of(Campaign(folder)), read_mask(masks)
        yield SimpleNamespace(**locals())


def command(run, *arguments):
    return in_process("-C", run.folder, *arguments)


def tile_of(run, key):
    with run.loop.campaign.session() as session:
        return session.scalars(select(Tile).join(Entry).join(Assignment).filter_by(key=key)).one()


def press_in_browser(run, title, key):
    """Gives the label that the key made."""
    task = eventually(lambda: run.account.next_task(title))["data"]["key"]
    run.editor.label_all_tasks(run.url, run.account.project(title))
    run.editor.press("Escape", key)
    run.editor.keep_picture(title)
    run.editor.finish()
    label = select(Label.value).join(Entry).join(Assignment).filter_by(key=task)
    with run.loop.campaign.session() as session:
        return eventually(lambda: session.execute(label).first())[0].item()


def answer_by_api(run, title, count, value_of):
    question = run.loop.kind.question(title.lower()) if title else run.loop.kind.learned
    for _ in range(count):
        task = eventually(lambda: run.account.next_task(title))
        tile = tile_of(run, task["data"]["key"])
        run.account.submit(task["id"], question.to_result(value_of(tile)))


def test_one_key_gives_a_verdict_and_relevant_tiles_reach_the_outline_queue(run):
    def truth(tile):
        return run.truth[tile.top : tile.top + tile.height, tile.left : tile.left + tile.width]

    assert press_in_browser(run, "Triage", "2") == 1
    answer_by_api(run, "Triage", 39, lambda tile: np.uint8(truth(tile).any()))
    eventually(lambda: json.loads(command(run, "triage", "--json"))["seen"] == 40)
    assert "relevant among those" in command(run, "triage")
    answer_by_api(run, "", 10, truth)


def test_the_area_sample_is_labelled_blind_and_reported_in_hectares(run):
    command(run, "sync", "--train")
    assert "0 of its 30 points" in command(run, "area", "--points", 30)
    assert press_in_browser(run, "Area", "1") == 0
    answer_by_api(run, "Area", 29, lambda tile: run.truth[tile.top + 48, tile.left + 48])
    eventually(lambda: json.loads(command(run, "area", "--json"))["labelled"] == 30)
    classes = json.loads(command(run, "area", "--json"))["estimate"]["classes"]
    assert sum(each["area"]["value"] for each in classes) == pytest.approx(26.2, abs=0.15)
    print(said := command(run, "area"))
    assert "Overall accuracy is" in said
