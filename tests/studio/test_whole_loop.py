"""One campaign, run by `terraloop up` in real Label Studio, with simulated annotators.

The tests share it and run in order. Polling is off, so only webhooks can move the loop.
"""

import io
import json
import os
import signal
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sqlalchemy import select

from campaign import queries
from campaign.folder import Campaign
from campaign.schema import Answer, Assignment, Entry
from campaign.states import Outcome, Purpose, Role, Stage
from sync import learning
from sync.loop import TRAINING_LOCK, Loop
from terraloop.demo import outcome, scenes
from terraloop.demo.account import Account
from terraloop.demo.colleagues import colleagues_at_work
from terraloop.serving.addresses import Addresses
from terraloop.serving.job_queue import JobQueue
from tests.support.editor import Editor, chromium
from tests.support.servers import eventually, free_ports, in_process, terraloop, up

SETTINGS = """
kind = "change"
queues = {poll_seconds = 3600, blind_share = 0}
quality = {newcomer_gold = 0.5, proven_gold = 0.3, audit_share = 0}
training = {minutes = 0.25, retrain_every = 12}
export = {folder = "kept"}
"""
TEAM = {f"careful-{n}@simulated.example": "careful" for n in range(3)}
TEAM["careless@simulated.example"] = "careless"
SHAPE = (128, 128)


@pytest.fixture(scope="module")
def run(tmp_path_factory, refusing_url):
    folder = tmp_path_factory.mktemp("loop") / "campaign"
    before, after, masks = scenes.generate(folder.parent, side=2560)
    in_process("init", folder)
    (folder / "terraloop.toml").write_text(SETTINGS)
    in_process("-C", folder, "add", before, after, "--gold", masks, "--tile-size", 128)
    loop, truth = Loop.of(Campaign(folder)), {"generated": masks}

    def has_learned():
        with loop.campaign.session() as session:
            return any(
                v.live and v.training_tiles >= 30 and not v.withheld
                for v in learning.versions(session, loop.settings)
            )

    port, studio_port = free_ports(2)
    # A proxy that cannot work, which nothing on this machine may try to use.
    environment = os.environ | {"http_proxy": refusing_url}
    with up(folder, "--port", port, "--studio-port", studio_port, env=environment) as (
        process,
        link,
    ):
        with colleagues_at_work(loop, link, truth, pace=1.5, team=TEAM):
            eventually(lambda: outcome.is_finished(loop, 160), 400)
        with colleagues_at_work(loop, link, truth, pace=6, team=TEAM):
            eventually(has_learned, 400)
        yield SimpleNamespace(folder=folder, loop=loop, truth=truth, process=process, link=link)


def find(run, table, *where):
    with run.loop.campaign.session() as session:
        return session.scalars(select(table).where(*where)).all()


def test_the_model_retrains_by_itself_and_the_careless_annotator_scores_lowest(run):
    shown = json.loads(in_process("-C", run.folder, "status", "--json"))
    assert sum(version["live"] for version in shown["versions"]) == 1
    scores = {p["email"]: p["score"]["iou"] for p in shown["annotators"] if p["score"]}
    assert scores.keys() == TEAM.keys()
    assert TEAM[min(scores, key=scores.get)] == "careless"
    assert not [note for note in shown["notes"] if "failed" in note]


def test_merged_labels_beat_the_average_answer(run):
    measured = outcome.against_truth(run.loop, run.truth)
    assert measured["label_iou"] > measured["answer_iou"]


def test_label_studio_is_told_nothing_that_sets_gold_apart(run):
    addresses = Addresses.of(run.loop.campaign)
    headers = {"Authorization": f"Token {addresses.studio_token}"}
    person = Account(run.link, "inspector@simulated.example", "a-test-password")
    query = {"project": eventually(person.project), "fields": "all", "page_size": 1000}

    def once_it_has_held_every_sort():
        """The newest version may still be ranking, and many tasks have no pre-label."""
        person.submit(eventually(person.next_task)["id"], [], was_cancelled=True)
        url = f"{addresses.studio_url}/api/tasks/"
        tasks = httpx.get(url, params=query, headers=headers, timeout=60).json()["tasks"]
        gold = {a.key for a in find(run, Assignment, Assignment.purpose == Purpose.GOLD)}
        has_gold = any(task["data"]["key"] in gold for task in tasks)
        return has_gold and any(task["predictions"] for task in tasks) and (tasks, gold)

    tasks, gold = eventually(once_it_has_held_every_sort)
    in_process("-C", run.folder, "annotators", "release", person.email)
    assert {task["data"]["key"] in gold for task in tasks} == {True, False}
    looks = {
        json.dumps([t["data"], t["meta"], t["overlap"]]).replace(t["data"]["key"], "")
        for t in tasks
    }
    assert len(looks) == 1
    assert len({p["score"] for task in tasks for p in task["predictions"]}) == 1


def test_work_is_served_in_the_order_of_the_ranking(run):
    for email in TEAM:  # So that no tile is held, or kept back, for anyone else.
        in_process("-C", run.folder, "annotators", "release", email)
    with run.loop.campaign.lock(TRAINING_LOCK), run.loop.campaign.session() as session:
        eventually(lambda: not queries.outstanding(session))
        fresh = select(Entry).where(Entry.role == Role.WORK, Entry.stage == Stage.FRESH)
        ranked = session.scalars(fresh.order_by(*queries.MOST_USEFUL_FIRST)).all()
        assert ranked[0].ranking > 0

        reader, served = Account(run.link, "reader@simulated.example", "a-test-password"), []
        while len(served) < 12:
            task = eventually(reader.next_task)
            (assignment,) = find(run, Assignment, Assignment.key == task["data"]["key"])
            served += [entry.id for entry in ranked if entry.id == assignment.entry_id]
            reader.submit(task["id"], [], was_cancelled=True)
    assert served == [entry.id for entry in ranked[:12]]
    in_process("-C", run.folder, "annotators", "release", reader.email)


def test_the_export_is_kept_current_and_loads_back_into_train(run, tmp_path):
    exported = json.loads(in_process("-C", run.folder, "export", tmp_path / "data", "--json"))
    assert exported["train"] > 12

    def is_current_after_a_poll():
        JobQueue(run.loop.campaign, "sync").wake("sync")
        return len(list(run.folder.glob("kept/train/label/*.tif"))) == exported["train"]

    eventually(is_current_after_a_poll)
    done = in_process("train", tmp_path / "data", "-o", tmp_path / "m", "--minutes", 0.02, "--json")
    trained = json.loads(done)
    assert (trained["training_tiles"], trained["validation_tiles"]) == (
        exported["train"],
        exported["val"],
    )


@pytest.fixture(scope="module")
def editor(run):
    with chromium() as page:
        editor = Editor(page)
        editor.sign_up(run.link, "browser@example.com")
        yield editor


def prelabelled(run, editor):
    """Skip to a task with a pre-label, and give that."""
    for _ in range(80):
        with run.loop.campaign.session() as session:
            mask = session.scalars(select(Assignment).filter_by(key=editor.key)).one().prelabel
        if mask is not None and (mask == 1).sum() > 100:  # A tile at the edge has nodata too.
            return mask == 1
        editor.finish("Control+Space")
    pytest.fail("no task had a pre-label")


def submitted(run, editor):
    key = editor.key
    editor.finish()
    with run.loop.campaign.session() as session:
        answer = eventually(
            lambda: session.scalar(select(Answer).join(Assignment).filter_by(key=key))
        )
        return answer.outcome, answer.value


def picture(run, editor, view):
    url = Addresses.of(run.loop.campaign).links.picture(editor.key, view)
    return np.asarray(Image.open(io.BytesIO(httpx.get(url).content)), int)


def tinted(run, editor):
    colours, in_view = editor.seen(SHAPE)
    return in_view & (np.abs(colours - picture(run, editor, "after")).max(axis=-1) > 30)


def assert_within_a_pixel(mask, expected):
    square = np.ones((3, 3))
    assert expected.any()
    assert not (mask & ~ndimage.binary_dilation(expected, square)).any()
    assert not (~mask & ndimage.binary_erosion(expected, square)).any()


def test_a_person_sees_the_prelabel_flips_while_zoomed_and_draws(run, editor):
    prelabel = prelabelled(run, editor)
    assert_within_a_pixel(tinted(run, editor), prelabel)

    width = editor.picture.bounding_box()["width"]
    editor.press(*["Control+Equal"] * 5)
    assert editor.picture.bounding_box()["width"] > 1.5 * width
    bare = ~ndimage.binary_dilation(prelabel, iterations=2)
    for view in ("after", "before"):
        colours, in_view = editor.seen(SHAPE)
        assert np.abs(colours - picture(run, editor, view))[in_view & bare].mean() < 1
        editor.press("q")

    # A polygon on the before picture, and then the brush on the after one.
    editor.press("q", "2")
    editor.click([(40, 40), (60, 40), (60, 56), (40, 56), (40, 40)], SHAPE)
    editor.press("q", "Escape", "1")
    editor.stroke([(45, 80), (85, 80)], SHAPE)
    editor.page.mouse.move(0, 0)
    editor.press("Escape")
    stroke = tinted(run, editor) & (np.arange(128) > 65)[:, None]
    assert stroke[80, 45:85].all()
    expected = prelabel | stroke
    expected[40:56, 40:60] = True

    _, mask = submitted(run, editor)
    assert_within_a_pixel(mask > 0, expected)


def test_an_untouched_prelabel_comes_back_exactly(run, editor):
    prelabel = prelabelled(run, editor)
    np.testing.assert_array_equal(submitted(run, editor)[1], prelabel)


def test_no_change_and_cannot_tell_take_one_key_and_set_the_prelabel_aside(run, editor):
    prelabelled(run, editor)
    editor.press("n")
    assert not tinted(run, editor).any()
    result, mask = submitted(run, editor)
    assert (result, mask.any()) == (Outcome.ANSWERED, False)

    prelabelled(run, editor)
    editor.press("x")
    assert submitted(run, editor) == (Outcome.CANNOT_TELL, None)


def test_ctrl_c_stops_everything_and_a_restart_carries_on(run):
    person = Account(run.link, "returning@simulated.example", "a-test-password")
    task = eventually(person.next_task)
    assert "up already" in terraloop("-C", run.folder, "up").stderr

    addresses = Addresses.of(run.loop.campaign)
    run.process.send_signal(signal.SIGINT)
    assert run.process.wait(60) == 0
    assert not any(map(addresses.is_listening, (addresses.port, addresses.studio_port)))
    answers = len(find(run, Answer))
    # As when Label Studio has made itself a key that it cannot read back.
    (run.loop.campaign.private / "label-studio" / ".env").write_text("SECRET_KEY=$unlucky\n")

    with up(run.folder) as (process, link):
        assert link == run.link
        assert httpx.get(task["data"]["after"]).status_code == 200
        person.submit(task["id"], [])
        eventually(lambda: len(find(run, Answer)) == answers + 1)
        process.kill()
        eventually(
            lambda: not any(map(addresses.is_listening, (addresses.port, addresses.studio_port)))
        )
