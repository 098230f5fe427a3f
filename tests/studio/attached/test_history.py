"""A project's answers: pulling, scoring, merging and overlap."""

import json
import socket

import numpy as np

from campaign.states import Role, Source, Stage
from imagery.masks import read_mask
from ml_backend.segmentation import Segmentation
from sync.attached.mirror import forget
from tests.support.team import BRUSH, delete_all, pair_config

CHOICES = """<Choices name="cover" toName="after">
  <Choice value="Wood"/><Choice value="Crop"/>
  <Choice value="Open water" alias="water"/></Choices>"""
BLANK = np.zeros((64, 64))


def people(home):
    return {person["email"].partition("@")[0]: person for person in home.json("annotators")}


def choose(project, name, task, label, **fields):
    value = {"choices": [label]}
    result = [{"type": "choices", "from_name": "cover", "to_name": "after", "value": value}]
    return project.team.person(name).submit(task, result, **fields)


def test_history_is_merged_scored_on_stars_and_follows_edits(home, team, pairs):
    project, ids = pairs(40)
    busy = [task for task in ids if project.truths[task].any()]
    for task in busy[:8]:
        project.answer("boss", task, ground_truth=True)
        project.answer("ann", task)
        project.answer("idle", task, BLANK)
    edited = project.answer("ann", busy[8], BLANK)
    project.answer("idle", busy[9], BLANK)
    project.answer("bo", busy[10], was_cancelled=True)
    home.run("attach", project.id)

    scores, entries = people(home), home.entries(project)
    assert (scores["ann"]["score"]["iou"], scores["idle"]["state"]) == (1, "paused")
    assert scores["boss"]["score"] is None
    assert {entries[task].role for task in busy[:8]} == {Role.GOLD}
    assert (entries[busy[9]].label, entries[busy[10]].label) == (None, None)
    assert project.next_task("ann")["id"] == busy[9]

    team.api(
        "PATCH", f"annotations/{edited}/", json={"result": project.drawn(project.truths[busy[8]])}
    )
    assert home.sync(project) == 1
    np.testing.assert_array_equal(
        home.entries(project)[busy[8]].label.value, project.truths[busy[8]]
    )
    team.api("DELETE", f"annotations/{edited}/")
    assert home.sync(project) == 1
    assert home.entries(project)[busy[8]].label is None


def test_a_star_settles_a_task_and_can_be_taken_back(home, team, pairs):
    project, ids = pairs(8)
    star = project.answer("ann", ids[1])
    for name in ("bo", "cy"):
        project.answer(name, ids[1], BLANK)
    home.run("attach", project.id)
    for is_starred, source in ((True, Source.EXPERT), (False, Source.MERGED)):
        team.api("PATCH", f"annotations/{star}/", json={"ground_truth": is_starred})
        home.sync(project)
        entry = home.entries(project)[ids[1]]
        assert (entry.label.source, entry.role == Role.GOLD) == (source, is_starred)


def test_an_import_that_stars_everything_is_still_trained_on(home, pairs):
    project, ids = pairs(24)
    data = [task["data"] for task in project.tasks().values()]
    project.add(
        [
            {"data": links, "annotations": [{"result": project.drawn(project.truths[task])}]}
            for links, task in zip(data, ids, strict=True)
        ]
    )
    home.run("attach", project.id)
    home.learn(project)
    home.learn(project)  # The first model keeps some labels back, to be tried on.
    assert len(home.learner.lessons[1].training) >= 12


def test_gold_from_masks_is_never_sent_and_reaches_everyone(home, pairs, tmp_path):
    project, _ = pairs(15)
    assert home.json("attach", project.id, "--gold", tmp_path / "label")["gold"] == 3
    gold = {task for task, entry in home.entries(project).items() if entry.role == Role.GOLD}
    assert not any(task["annotations"] or task["meta"] for task in project.tasks().values())
    met = {"ann": set(), "bo": set()}
    while served := {name: task["id"] for name in met if (task := project.next_task(name))}:
        for name, task in served.items():
            project.answer(name, task)
            met[name].add(task)
        home.sync(project)
    assert gold <= met["ann"] & met["bo"]
    assert [person["score"]["tiles"] for person in people(home).values()] == [3, 3]


def test_a_task_in_doubt_is_reopened_first_and_blank_but_finished_history_is_not(home, pairs):
    home.learner.level = 120  # So that it is least sure where there is something to draw.
    project, ids = pairs(12)
    for name, task in zip(("ann", "bo", "cy"), ids[1:4], strict=True):
        project.answer(name, task)
    home.run("attach", project.id)
    home.learn(project)
    assert all(project.tasks()[task]["is_labeled"] for task in ids[1:4])

    first = project.next_task("ann")
    assert first["predictions"][0]["result"]
    project.answer("ann", first["id"])
    home.sync(project)
    again = project.next_task("bo")
    assert (again["id"], again["overlap"]) == (first["id"], 2)
    assert [prediction["result"] for prediction in again["predictions"]] == [[]]
    project.answer("bo", again["id"], np.roll(project.truths[again["id"]], 1))
    home.sync(project)
    assert home.entries(project)[first["id"]].stage == Stage.SETTLED
    assert project.next_task("cy")["id"] != first["id"]


def test_choices_are_scored_merged_and_exported(home, pairs, tmp_path):
    project, ids = pairs(60, pair_config(CHOICES))
    truths = dict(zip(ids[:24], ["Wood", "Crop", "water"] * 8, strict=True))
    for place, (task, truth) in enumerate(truths.items()):
        if place < 12:
            choose(project, "boss", task, truth, ground_truth=True)
        choose(project, "ann", task, truth)
        choose(project, "same", task, "Wood")
    home.run("attach", project.id)
    home.run("sync", "--refit")
    scores = people(home)
    assert (scores["ann"]["score"]["accuracy"], scores["ann"]["state"]) == (1, "proven")
    assert scores["same"]["score"]["kappa"] == 0
    assert "score (95%)" in home.run("status")
    home.run("export", tmp_path / "out")
    merged = json.loads((tmp_path / "out" / "manifest.json").read_text())["choices"]["cover"]
    assert {found["task"]: found["label"] for found in merged.values()} == truths


def test_choices_get_prelabels_from_a_classifier(home, pairs, monkeypatch):
    monkeypatch.setattr("sync.kinds.project.Segmentation", Segmentation)
    monkeypatch.setenv("TERRALOOP_TRAINING__STEPS", "40")
    project, ids = pairs(36, pair_config(CHOICES))
    truths = {task: "Crop" if place % 4 else "Wood" for place, task in enumerate(ids)}
    for task in ids[:24]:
        choose(project, "ann", task, truths[task])
    home.run("attach", project.id)
    home.learn(project)
    said = {
        task["id"]: task["predictions"][0]["result"][0]["value"]["choices"]
        for task in project.tasks().values()
        if task["id"] in ids[24:]
    }
    assert sum(said[task] == [truths[task]] for task in ids[24:]) >= 10


def test_a_config_can_gain_a_class_and_a_question(home, pairs, tmp_path):
    project, ids = pairs(8)
    project.answer("ann", ids[1])
    home.run("attach", project.id)
    home.learn(project)
    project.config = pair_config(CHOICES + BRUSH.replace("<Label ", '<Label value="Pond"/><Label '))
    project.change(label_config=project.config)
    project.answer("ann", ids[2])  # Class 1 of the new config is Pond.
    home.sync(project)
    home.learn(project)
    assert home.learner.lessons[-1].recipe.classes == 3
    home.run("export", tmp_path / "out")
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text())
    assert manifest["legend"] == {"0": "background", "1": "Roof", "2": "Pond"}
    assert [manifest["tiles"][f"chip000{n}"]["task"] for n in (1, 2)] == ids[1:3]
    np.testing.assert_array_equal(
        read_mask(tmp_path / "out/train/label/chip0001.png"), project.truths[ids[1]]
    )
    np.testing.assert_array_equal(
        home.entries(project)[ids[2]].label.value, 2 * project.truths[ids[2]]
    )


def test_answers_outlive_their_task_and_wait_for_their_image(home, team, pairs, tmp_path):
    project, ids = pairs(4)
    for task in ids[1:3]:
        project.answer("ann", task)
    image = (tmp_path / "B" / "chip0002.png").rename(tmp_path / "away.png")
    notes = home.json("attach", project.id)["notes"]
    assert any(note.startswith(f"Task {ids[2]}: 127.0.0.1 answered 404") for note in notes)
    for task in ids[:3]:
        team.api("DELETE", f"tasks/{task}/")
    image.rename(tmp_path / "B" / "chip0002.png")
    home.run("attach", project.id)
    home.learn(project)
    home.learn(project)  # The first model keeps some labels back, to be tried on.
    assert len(home.learner.lessons[1].training) == 2
    assert project.next_task("ann")["id"] == ids[3]


def test_labels_outlive_mass_deletion_until_the_admin_retracts_them(home, team, pairs):
    project, ids = pairs(8)
    for task in ids[:6]:
        project.answer("ann", task)
    home.run("attach", project.id)

    def after_a_sync():
        home.sync(project)
        labels = sum(bool(entry.label) for entry in home.entries(project).values())
        return labels, " ".join(home.json("status")["notes"])

    for action, told in (("_annotations", "still count: 6"), ("", "8 tasks were deleted")):
        delete_all(team.person("bo"), project.id, f"delete_tasks{action}")
        labels, notes = after_a_sync()
        assert labels == 6
        assert told in notes
    assert "no longer count: 6" in home.run("deletions", "retract")
    labels, notes = after_a_sync()
    assert labels == 0
    assert "deleted" not in notes


def test_tasks_that_a_backup_brings_back_return_to_the_pool(home, pairs):
    project, ids = pairs(2)
    home.run("attach", project.id)
    with home.loop(project).campaign.session() as session:
        forget(session, ids)
    assert home.json("status")["tiles"]["work"]["fresh"] == 0
    home.sync(project)
    assert home.json("status")["tiles"]["work"]["fresh"] == 2


def test_the_order_moves_on_from_deleted_tasks_and_a_changed_link_is_followed(home, team, pairs):
    project, ids = pairs(6)
    project.answer("ann", ids[1])
    home.run("attach", project.id)
    team.api("PATCH", f"tasks/{ids[1]}/", json={"data": project.tasks()[ids[0]]["data"]})
    for task in ids[2:]:
        team.api("DELETE", f"tasks/{task}/")
    home.sync(project)
    assert home.json("status")["tiles"]["work"]["fresh"] == 1
    home.learn(project)
    assert home.learner.lessons[0].training[0].pixels.bands.max() < 200  # No bright square.


def test_a_host_that_hangs_holds_up_neither_the_turn_nor_other_tasks(home, pairs, monkeypatch):
    monkeypatch.setattr("sync.attached.cycle.SECONDS", 1)
    project, _ = pairs(2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        project.add([{"before": f"http://{host}/a.png", "after": f"http://{host}/b.png"}])
        attached = home.json("attach", project.id, "--allow-host", host)
    assert attached["work"] == 2
    assert any("slow to arrive" in note for note in attached["notes"])
