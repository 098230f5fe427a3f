"""Each kind's demo campaign under `terraloop up`, with simulated colleagues and one browser."""

import csv
import json
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from sqlalchemy import select

from campaign import facts
from campaign.folder import Campaign
from campaign.schema import Answer, Assignment, Queue
from ml_backend.progress import quietly
from sync import holdout
from sync.kinds import settings_for
from sync.loop import Loop
from sync.retrain import FIRST_BATCH
from terraloop.demo import outcome, setting_up
from terraloop.demo.account import Account
from terraloop.demo.colleagues import colleagues_at_work
from tests.support.editor import Editor, chromium
from tests.support.servers import eventually, free_ports, in_process, up

VISITOR = "browser@example.com"
TEAM = {f"careful-{n}@simulated.example": "careful" for n in range(3)}


@contextmanager
def running(folder, kind, answers, steps):
    """Once the colleagues have answered and a model is live."""
    training = {"network": "light", "steps": steps, "retrain_every": 1000}
    quick = {"training": training, "selection": {"minutes": 0.02}}
    quick["queues"] = {"prelabel_saving": 0, "blind_share": 0, "poll_seconds": 3600}
    loop = Loop.of(
        Campaign.create(folder, settings_for(kind, **quick, **setting_up.SETTINGS[kind]))
    )
    truth, (port, studio_port) = setting_up.fill(loop, None, None, quietly), free_ports(2)

    def can_train():
        with loop.campaign.session() as session:
            return len(holdout.trainable(session, loop.kind.learned)) > FIRST_BATCH

    def is_ranked():
        with loop.campaign.session() as session:
            return facts.SERVED_RANKING.get(session)

    with up(folder, "--port", port, "--studio-port", studio_port) as (_, link), chromium() as page:
        with colleagues_at_work(loop, link, truth, pace=0.5, team=TEAM):
            eventually(lambda: outcome.is_finished(loop, answers) and can_train(), 300)
        eventually(is_ranked, 300)
        assert outcome.against_truth(loop, truth)["label_iou"] > 0.6
        account, editor = Account(link, VISITOR, "a-test-password"), Editor(page)
        run = SimpleNamespace(
            loop=loop, account=account, editor=editor, url=f"http://127.0.0.1:{studio_port}"
        )
        eventually(account.next_task)
        editor.log_in(run.url, VISITOR)
        yield run
        assert "failed" not in command(run, "status")


def command(run, *arguments):
    return in_process("-C", run.loop.campaign.folder, *arguments)


def open_queue(run, title=""):
    eventually(lambda: run.account.next_task(title))
    run.editor.label_all_tasks(run.url, run.account.project(title))
    run.editor.press("Escape")


def submit(run, title=""):
    """The answer that is stored for the task on screen, and the pre-label that it had."""
    key = run.account.next_task(title)["data"]["key"]
    run.editor.finish()
    with run.loop.campaign.session() as session:
        answer = eventually(
            lambda: session.scalar(select(Answer).join(Assignment).filter_by(key=key))
        )
        return answer.value, answer.assignment.prelabel


def paint_over_a_prelabel(run, kind, shape):
    while not (task := eventually(run.account.next_task))["predictions"]:
        run.account.submit(task["id"], [], was_cancelled=True)
    open_queue(run)
    warning = run.editor.page.locator(".caption .selected")
    run.editor.press("3")
    run.editor.stroke([(40, 100), (120, 100)], shape)
    assert warning.is_visible()
    run.editor.press("Escape", "p", "2")
    assert not warning.is_visible()
    run.editor.click([(140, 30), (200, 30), (200, 80), (140, 80), (140, 30)], shape)
    run.editor.keep_picture(kind)
    assert run.editor.picture.bounding_box()["width"] > 500
    mask, prelabel = submit(run)
    assert (set(mask[100, 45:115]), set(mask[33:77, 143:197].ravel())) == ({3}, {2})
    np.testing.assert_array_equal(mask[130:], prelabel[130:])


def test_landcover(tmp_path):
    with running(tmp_path / "campaign", "landcover", answers=16, steps=40) as run:
        paint_over_a_prelabel(run, "landcover", (256, 256))
        assert "0 of its 40 points" in command(run, "area", "--points", 40)
        open_queue(run, "Area")
        run.editor.press("4")
        run.editor.keep_picture("landcover-area")
        assert submit(run, "Area")[0].item() == 3


def test_photos(tmp_path):
    with running(tmp_path / "campaign", "photos", answers=16, steps=20) as run:
        paint_over_a_prelabel(run, "photos", (192, 256))
        command(run, "export", tmp_path / "sites.geojson")
    sites = json.loads((tmp_path / "sites.geojson").read_text())["features"]
    totals = [
        sum(v for name, v in s["properties"].items() if name.startswith("share")) for s in sites
    ]
    np.testing.assert_allclose(totals, [1] * 30, atol=1e-3)


def test_chips(tmp_path):
    with running(tmp_path / "campaign", "chips", answers=40, steps=20) as run:
        page = run.editor.page
        open_queue(run)
        run.editor.keep_picture("chips-example")
        for _ in range(4):
            assert page.get_by_text("An example: more than half").is_visible()
            run.editor.finish()
        run.editor.press("Control+Enter")
        page.get_by_text("Press 1, 2 or 3 first.").wait_for()
        run.editor.press("Escape")
        page.locator(".pile").click()
        page.get_by_text("Bare soil", exact=True).last.click()
        run.editor.press("Escape", "2")
        run.editor.keep_picture("chips")
        assert submit(run)[0].item() == 0
        with run.loop.campaign.session() as session:
            assert "Bare soil" in session.scalars(select(Queue.pile)).all()
        yes = run.loop.kind.learned.to_result(np.uint8(1))
        while "this control" not in (task := eventually(run.account.next_task))["data"]["ask"]:
            run.account.submit(task["id"], yes)
        open_queue(run)
        run.editor.keep_picture("chips-card")
        assert page.get_by_text("Your points:").is_visible()

        command(run, "annotators", "expert", VISITOR)
        open_queue(run, "Expert")
        run.editor.press("3")
        run.editor.keep_picture("chips-expert")
        assert submit(run, "Expert")[0].item() == 2
        assert "careful-0@simulated.example" in command(run, "agreement")
        assert VISITOR not in command(run, "leaderboard")
        command(run, "export", tmp_path / "chips.csv")
    rows = list(csv.DictReader((tmp_path / "chips.csv").read_text().splitlines()))
    assert {row["answer"] for row in rows} == {"Yes", "No", ""}
