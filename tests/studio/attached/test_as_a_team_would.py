"""`terraloop up` beside a team's Label Studio, with a real network, real SAM and a real browser.

The tests share the servers and run in order.
"""

import json
import os
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import numpy as np
import pytest
from sqlalchemy import select

from campaign.folder import Campaign
from campaign.schema import Answer
from label_configs.project_config import ProjectConfig
from quality_plugins.accuracy import iou
from sync.loop import Loop
from sync.team import decide
from tests.support.editor import Editor, chromium
from tests.support.rasters import pair, picture
from tests.support.servers import eventually, free_ports, in_process, up

# Label Studio's "Semantic Segmentation with Masks", and the two smart tools of its SAM example.
TEMPLATE = """<View>
  <Image name="image" value="$image" zoom="true"/>
  <BrushLabels name="tag" toName="image">
    <Label value="Airplane" background="rgba(255, 0, 0, 0.7)"/>
    <Label value="Car" background="rgba(0, 0, 255, 0.7)"/>
  </BrushLabels>
</View>"""
SMART = TEMPLATE.replace(
    "</View>",
    """
    <KeyPointLabels name="click" toName="image" smart="true"><Label value="Car"/></KeyPointLabels>
    <RectangleLabels name="box" toName="image" smart="true"><Label value="Car"/></RectangleLabels>
    </View>""",
)
SHAPE = (96, 96)
PEOPLE = ("ann", "bo", "cy")


def scene(rng):
    """A bright square is an airplane, and a green one a car."""
    pixels, truth = pair(rng, SHAPE[0], 0)[0], np.zeros(SHAPE, np.uint8)
    for number, colour in ((1, 225), (2, (30, 220, 60))):
        top, left = rng.integers(8, 64), rng.integers(6, 18) + 44 * (number - 1)
        pixels[top : top + 24, left : left + 24] = colour
        truth[top : top + 24, left : left + 24] = number
    return pixels, truth


@pytest.fixture(scope="module")
def run(team, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("as-a-team"), np.random.default_rng(0)
    project = team.project(TEMPLATE)
    for index in range(24):
        pixels, truth = scene(rng)
        task = project.upload(picture(folder / f"{index}.png", pixels))
        project.truths[task] = truth
        if index < 8:
            project.answer("ann", task)
    environment = os.environ | {
        "LABEL_STUDIO_URL": team.url,
        "LABEL_STUDIO_API_KEY": team.api("POST", "token/")["token"],
        "TERRALOOP_ASSIST__ENABLED": "true",
        "TERRALOOP_IMAGERY__VALIDATION_SHARE": "0",
        "TERRALOOP_QUALITY__OVERLAP": "1",
        "TERRALOOP_QUEUES__BLIND_SHARE": "0",
        "TERRALOOP_TRAINING__STEPS": "60",
    }
    home = folder / "not made yet"

    def command(*arguments):
        with patch.dict(os.environ, environment):
            return json.loads(in_process("-C", home, *arguments, "--json"))

    with up(home, "--port", *free_ports(1), env=environment) as (_, link), chromium() as page:
        command("attach", project.id)
        yield SimpleNamespace(
            project=project,
            command=command,
            home=home,
            environment=environment,
            link=link,
            page=page,
        )


def version_after(project, earlier):
    def switched():
        version = project.settings()["model_version"] or ""
        return version.startswith("terraloop-") and not version.endswith(f"-{earlier}") and version

    return eventually(switched, 300)


def assert_served_by_score(project, version):
    """Each of three people is given the best task that nobody holds."""
    scores = {
        number: prediction["score"]
        for number, task in project.tasks().items()
        for prediction in task["predictions"]
        if prediction["model_version"] == version and not task["is_labeled"]
    }
    served = [project.next_task(name)["id"] for name in PEOPLE]
    assert served == sorted(scores, key=scores.get)[:3] != sorted(scores)[:3]
    for name, task in zip(PEOPLE, served, strict=True):
        project.answer(name, task)


def test_order_holds_before_and_after_start_training(run, team):
    assert_served_by_score(run.project, version_after(run.project, 0))
    (backend,) = team.api("GET", "ml/", params={"project": run.project.id})
    team.api("POST", f"ml/{backend['id']}/train")
    assert_served_by_score(run.project, version_after(run.project, 1))
    assert [(v["training_tiles"], v["live"]) for v in run.command("models")] == [
        (6, False),  # The other two were kept back, to try its pre-labels on.
        (11, True),
    ]
    assert all(finding["ok"] for finding in run.command("doctor"))


def test_both_classes_are_drawn_in_the_browser(run, team):
    editor = Editor(run.page, ".lsf-main-view")
    editor.log_in(team.url, team.person("browser").email)
    editor.label_all_tasks(team.url, run.project.id)
    truth = run.project.truths[run.project.next_task("browser")["id"]]
    red, green, blue = np.moveaxis(editor.seen(SHAPE)[0], -1, 0)
    assert iou((red > 200) & (red - green > 40), truth == 1) > 0.7
    assert iou((blue > 130) & (blue - red > 80), truth == 2) > 0.7


def test_the_subclass_answers_on_label_studio_mls_own_server(run, tmp_path):
    (port,) = free_ports(1)
    script = f"""if True:
        from label_studio_ml.api import init_app
        from terraloop.ml_server import TerraloopModel
        init_app(TerraloopModel, model_dir={str(tmp_path)!r}).run("127.0.0.1", {port})"""
    environment = run.environment | {"TERRALOOP_CAMPAIGN": str(run.home)}
    project = run.project
    task = next(task for task in project.tasks().values() if task["is_labeled"])
    call = {
        "project": f"{project.id}.0",
        "schema": TEMPLATE,
        "label_config": TEMPLATE,
        "tasks": [task],
    }
    with (
        subprocess.Popen([sys.executable, "-c", script], env=environment) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            timeout=60,
            transport=httpx.HTTPTransport(retries=8),
        ) as backend,
    ):
        try:
            backend.post("/setup", json=call).raise_for_status()
            result = eventually(
                lambda: backend.post("/predict", json=call).json()["results"][0]["result"]
            )
            event = {
                "action": "START_TRAINING",
                "project": {"id": project.id, "label_config": TEMPLATE},
            }
            backend.post("/webhook", json=event).raise_for_status()
            version_after(project, 2)
        finally:
            server.terminate()
    drawn = ProjectConfig.parse(TEMPLATE).questions[-1].from_result(result, SHAPE)
    assert iou(drawn, project.truths[task["id"]]) > 0.7


def test_clicks_and_a_box_outline_objects_in_a_pasted_project(run, team, tmp_path, rng):
    pixels, truth = scene(rng)
    project = team.project(SMART)
    task = project.upload(picture(tmp_path / "smart.png", pixels))
    backend = project.connect(*run.command("credentials").values()).json()["id"]
    eventually(lambda: list(Campaign(run.home).cache("embeddings").glob("*.safetensors")), 300)
    question = ProjectConfig.parse(SMART).questions[-1]

    def outlined(*prompts):
        body = {"task": task, "context": {"result": prompts}}
        reply = team.api("POST", f"ml/{backend}/interactive-annotating", json=body)
        return question.from_result(reply["data"]["result"], SHAPE) == 2

    def click(number, is_positive=True):
        y, x = 100 * np.argwhere(truth == number).mean(axis=0) / SHAPE
        value = {"x": x, "y": y, "keypointlabels": ["Car"]}
        return {
            "type": "keypointlabels",
            "to_name": "image",
            "is_positive": is_positive,
            "value": value,
        }

    y, x = 100 * np.argwhere(truth == 1)[0] / SHAPE
    box = {"x": x - 2, "y": y - 2, "width": 29, "height": 29, "rectanglelabels": ["Car"]}
    assert iou(outlined(click(2)), truth == 2) > 0.85
    assert iou(outlined(click(1), click(2, False)), truth == 1) > 0.85
    assert iou(outlined({"type": "rectanglelabels", "value": box}), truth == 1) > 0.85
    assert not outlined(click(1, False)).any()


def test_a_click_outlines_on_either_date_in_a_personal_queue(run, tmp_path, rng):
    (after, built), before, gone = scene(rng), pair(rng, SHAPE[0], 0)[0], np.zeros(SHAPE, bool)
    top = 2 if np.argwhere(built == 2)[0, 0] > 30 else 72  # Clear of what was built.
    gone[top : top + 22, 56:80] = True
    for person in run.command("annotators"):  # So that the one tile goes to the newcomer.
        if person["state"] != "not enrolled":
            decide(Loop.of(Campaign(run.home)), person["email"], enrolled=False)
    before[gone] = 225
    run.command(
        "add",
        picture(tmp_path / "a.png", before),
        picture(tmp_path / "b.png", after),
        "--tile-size",
        96,
    )
    run.page.context.clear_cookies()
    editor = Editor(run.page)
    editor.sign_up(run.link, "clicker@example.com")
    run.page.get_by_test_id("bottombar-auto-annotation-toggle").click(force=True)
    run.page.locator(".caption").click()
    for keys, where in ((["m", "3"], built == 2), (["Escape", "q", "4"], gone)):
        editor.press(*keys)
        editor.click([np.argwhere(where).mean(axis=0)[::-1]], SHAPE)
        editor.accept_suggestion()
    run.page.locator(".lsf-toolbar__smart > div").nth(1).dispatch_event("click")
    editor.press("q", "5")
    corner = np.argwhere(built == 1)[0][::-1]
    editor.stroke([corner - 2, corner + 26], SHAPE)
    editor.accept_suggestion()
    editor.press("Control+Enter")
    with Campaign(run.home).session() as session:
        answer = eventually(lambda: session.scalar(select(Answer)))
        assert iou(answer.value, (built > 0) | gone) > 0.85
    assert all(finding["ok"] is not False for finding in run.command("doctor"))
