"""Order and pre-labels: pushed by the sync, and asked for by Label Studio."""

import httpx
import numpy as np
import pytest

from campaign.schema import Answer
from label_configs.project_config import Drawing, ProjectConfig
from quality_plugins.accuracy import iou
from sync.attached import order, predictor
from sync.channels.team_project import TeamProject
from sync.errors import ChannelError
from sync.retrain import retrain
from tests.support.editor import Editor, chromium
from tests.support.servers import eventually
from tests.support.team import pair_config

LABEL = '<Label value="Roof" background="#ff00ff"/>'
TOOLS = {
    **{
        tag: f'<{tag} name="tag" toName="after" closable="true">{LABEL}</{tag}>'
        for tag in (
            f"{tool}Labels" for tool in ("Brush", "Bitmask", "Polygon", "Vector", "Rectangle")
        )
    },
    "Polygon": '<Polygon name="tag" toName="after"/>'
    f'<Labels name="kind" toName="after">{LABEL}</Labels>',
}


def trained(home, pairs, count, config=None):
    project, ids = pairs(count, config)
    project.answer("ann", ids[1])
    home.run("attach", project.id)
    home.learn(project)
    return project, ids


def pasted(home, pairs, count):
    project, ids = pairs(count)
    project.answer("ann", ids[1])
    assert project.connect(*home.json("credentials").values()).is_success
    home.sync(project)
    home.learn(project)
    return project, ids


def mask_of(project, task):
    (prediction,) = task["predictions"]
    question = ProjectConfig.parse(project.config).questions[-1]
    return question.from_result(prediction["result"], (64, 64))


def test_the_order_is_topped_up_and_old_predictions_are_rewritten_not_doubled(
    home, pairs, monkeypatch
):
    monkeypatch.setattr(order, "FEWEST_AHEAD", 4)
    monkeypatch.setattr(order, "AHEAD_OF_EACH", 2)
    project, _ = trained(home, pairs, 14)
    first = project.settings()["model_version"]
    entries, served = home.entries(project), []
    for _ in range(6):
        served.append(project.next_task("ann")["id"])
        project.answer("ann", served[-1])
        home.sync(project)
    fresh = [task for task, entry in entries.items() if entry.label is None]
    assert served == sorted(fresh, key=lambda task: -entries[task].priority)[:6]

    on_screen = project.next_task("bo")
    home.learn(project)
    latest = project.settings()["model_version"]
    waiting = [t for t in project.tasks().values() if t["predictions"] and not t["is_labeled"]]
    assert latest != first
    assert {tuple(p["model_version"] for p in task["predictions"]) for task in waiting} == {
        (latest,)
    }
    project.answer("bo", on_screen["id"], parent_prediction=on_screen["predictions"][0]["id"])


def test_the_switch_waits_for_the_new_predictions(home, pairs, monkeypatch):
    project, _ = trained(home, pairs, 6)
    first = project.settings()["model_version"]

    def refuse(*arguments):
        raise ChannelError("Down.")

    with monkeypatch.context() as patch:
        patch.setattr(TeamProject, "publish", refuse)
        with pytest.raises(ChannelError):
            home.learn(project)
    assert project.settings()["model_version"] == first
    assert project.next_task("ann")["predictions"]
    home.sync(project)
    assert project.settings()["model_version"] != first


def test_a_pasted_backend_draws_and_changes_no_setting(home, pairs):
    project, ids = pasted(home, pairs, 4)
    settings = project.settings()
    assert (settings["sampling"], settings["model_version"]) == ("Sequential sampling", "Pasted")
    project.answer("ann", ids[0])
    task = project.next_task("ann")
    np.testing.assert_array_equal(mask_of(project, task), project.truths[ids[2]])
    home.sync(project)
    assert [t["overlap"] for t in project.tasks().values()] == [1] * 4


def test_what_retrieve_predictions_has_no_time_for_is_pushed_once(
    home, pairs, tmp_path, monkeypatch
):
    monkeypatch.setattr(predictor, "SECONDS", 0.01)
    project, _ = pasted(home, pairs, 2)
    others, _ = pairs(30)
    ids = project.add([task["data"] for task in others.tasks().values()])
    (tmp_path / "B" / "chip0020.png").write_text("<VRTDataset/>")
    project.retrieve_predictions()
    assert sum(bool(task["predictions"]) for task in project.tasks().values()) < 30

    def counts():
        home.sync(project)
        return [len(task["predictions"]) for task in project.tasks().values()]

    eventually(lambda: sum(counts()) == 31)
    home.learn(project)
    project.retrieve_predictions()
    assert counts() == [1] * 22 + [0] + [1] * 9
    last = project.tasks()[ids[-1]]
    np.testing.assert_array_equal(mask_of(project, last), list(others.truths.values())[-1])
    assert any(note.startswith(f"Task {ids[20]}: ") for note in home.json("status")["notes"])


def test_health_and_setup_load_no_model_and_predict_loads_it_once(home, pairs, monkeypatch):
    project, _ = pasted(home, pairs, 4)
    loads, load = [], home.learner.load
    monkeypatch.setattr(home.learner, "load", lambda path: loads.append(path) or load(path))
    url, *auth = home.json("credentials").values()
    with httpx.Client(base_url=url, auth=tuple(auth)) as backend:
        version = backend.post("/setup", json={"project": project.id}).json()["model_version"]
        assert (backend.get("/health").is_success, loads) == (True, [])
        for task in project.tasks().values():
            reply = backend.post("/predict", json={"project": project.id, "tasks": [task]})
            assert [found["model_version"] for found in reply.json()["results"]] == [version]
        assert len(loads) == 1
        stranger = backend.post("/setup", json={"project": f"{project.id}.1"})
        assert "another Label Studio" in stranger.json()["error"]

        assert backend.post("/train", json={"project": project.id, "annotations": []}).is_success
    assert retrain(home.loop(project)) is None  # Not before the answers are in.
    home.sync(project)
    assert [bool(retrain(home.loop(project))) for _ in range(2)] == [True, False]


def test_a_prelabel_that_label_studio_refuses_holds_up_no_other(home, pairs, monkeypatch):
    whole = Drawing.to_result

    def spoiled(question, mask):
        result = whole(question, mask)
        return [item | {"from_name": "gone"} for item in result] if mask.sum() > 700 else result

    monkeypatch.setattr(Drawing, "to_result", spoiled)
    project, ids = trained(home, pairs, 6)
    # Only an import is checked, so these are new tasks: one with three objects and one with one.
    new = project.add([project.tasks()[task]["data"] for task in ids[3::2]])
    home.sync(project)
    tasks = project.tasks()
    assert [bool(tasks[task]["predictions"][0]["result"]) for task in new] == [False, True]


@pytest.fixture(scope="module")
def page(team):
    with chromium() as page:
        Editor(page).log_in(team.url, team.person("browser").email)
        yield page


@pytest.mark.parametrize("controls", TOOLS.values(), ids=TOOLS)
def test_each_tools_prelabel_is_seen_and_comes_back_as_untouched(home, team, pairs, page, controls):
    project, ids = pairs(2, pair_config(controls))
    project.answer("ann", ids[1])
    (task,) = project.add([project.tasks()[ids[1]]["data"]])
    team.api("DELETE", f"tasks/{ids[0]}/")
    home.run("attach", project.id)
    home.learn(project)
    truth = project.truths[ids[1]] > 0

    editor = Editor(page)
    editor.label_all_tasks(team.url, project.id)
    colours, _ = editor.seen((64, 64))
    assert iou((colours[..., 0] > 200) & (colours[..., 0] - colours[..., 1] > 20), truth) > 0.75
    editor.press("Control+Enter")
    eventually(lambda: home.sync(project))
    with home.loop(project).campaign.session() as session:
        answer = session.query(Answer).filter_by(task=str(task)).one()
        assert answer.habit["untouched"]
        np.testing.assert_array_equal(answer.value, truth)
