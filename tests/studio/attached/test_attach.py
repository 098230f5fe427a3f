"""`attach`, `detach` and `doctor`."""

import pytest

from tests.support.team import pair_config

VOLATILE = {"queue_done", "queue_total", "total_predictions_number"}


def settings(project):
    return {name: value for name, value in project.settings().items() if name not in VOLATILE}


def hooks(team, project):
    return [team.api("GET", path, params={"project": project.id}) for path in ("ml/", "webhooks/")]


def test_attach_changes_what_it_lists_and_detach_puts_it_back_and_deletes_nothing(
    home, team, pairs
):
    project, ids = pairs(8, maximum_annotations=2, show_overlap_first=True)
    theirs = {"task": ids[5], "model_version": "theirs", "result": [], "score": 0.1}
    team.api("POST", "predictions/", json=theirs)
    project.change(model_version="theirs")
    team.api("PATCH", f"tasks/{ids[6]}/", json={"overlap": 4})
    for task in ids[:3]:
        project.answer("ann", task)
    project.answer("bo", ids[1])
    before, tasks = settings(project), project.tasks()

    listed = home.json("attach", project.id, "--dry-run")["changes"]
    assert (settings(project), home.campaign.projects()) == (before, [])
    attached = home.json("attach", project.id)
    assert (attached["changes"], attached["answers"]) == (listed, 4)
    changed = {name for name, value in settings(project).items() if value != before[name]}
    counts = {name for name in changed if name.startswith("num_") or name.endswith("_number")}
    assert changed - counts == {change["setting"] for change in listed}
    backends, webhooks = hooks(team, project)
    assert [b["state"] for b in backends] == ["CO"]
    assert [(w["send_payload"], bool(w["headers"])) for w in webhooks] == [(False, True)]

    home.learn(project)
    home.run("attach", project.id)
    home.run("detach", project.id, "--delete-predictions")
    assert (settings(project), hooks(team, project)) == (before, [[], []])
    for number, task in project.tasks().items():
        kept = ("overlap", "is_labeled", "data")
        assert [task[name] for name in kept] == [tasks[number][name] for name in kept]
        for nested in ("annotations", "predictions"):
            assert [x["id"] for x in task[nested]] == [x["id"] for x in tasks[number][nested]]
    project.answer("bo", ids[7])
    assert home.sync(project) == 0


def test_detach_leaves_what_the_team_has_changed_since(home, pairs):
    project, _ = pairs(2)
    home.run("attach", project.id)
    project.change(sampling="Uniform sampling", label_config=pair_config(""))
    home.run("detach", project.id)
    assert project.settings()["sampling"] == "Uniform sampling"


def test_an_attach_that_fails_changes_nothing(home, team, pairs, refusing_url, monkeypatch):
    project, _ = pairs(2)
    before = settings(project)
    assert "No mask in" in home.run("attach", project.id, "--gold", _masks(home), fails=True)
    monkeypatch.setenv("TERRALOOP_SERVER__WEBHOOK_URL", refusing_url)
    assert "cannot call the backend" in home.run("attach", project.id, fails=True)
    assert (settings(project), hooks(team, project)) == (before, [[], []])
    assert home.json("status")["projects"][0]["tie"] == "detached"


def _masks(home):
    folder = home.campaign.folder / "masks"
    folder.mkdir()
    (folder / "other.png").touch()
    return folder


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"config": '<View><Text name="t" value="$t"/></View>'}, "has 0 Image tags"),
        ({"config": pair_config("")}, "has no brush"),
        ({"config": pair_config(), "description": "[terraloop 1/2]"}, "personal queue"),
    ],
)
def test_a_project_that_cannot_be_served_is_refused_by_cause(home, team, settings, cause):
    project = team.project(**settings)
    assert cause in home.run("attach", project.id, fails=True)
    links = home.addresses.links
    assert cause in project.connect(links.studio_url, *vars(links.credentials).values()).text
    assert home.campaign.projects() == []


def test_a_project_that_does_not_exist_is_named(home):
    assert "has no project 99999" in home.run("attach", 99999, fails=True)
    assert "not attached" in home.run("--project", 99999, "status", fails=True)


def test_two_projects_are_two_campaigns(home, pairs):
    (first, ids), (second, _) = pairs(3), pairs(3)
    first.answer("ann", ids[1])
    for project in (first, second):
        home.run("attach", project.id)
    assert [p["id"] for p in home.json("status")["projects"]] == [first.id, second.id]
    answers = [home.json("--project", p.id, "status")["answers"] for p in (first, second)]
    assert answers == [{"answered": 1}, {}]


def failures(home):
    lines = home.run("doctor", fails=True).splitlines()
    return " ".join(line for line in lines if "FAILED" in line)


def test_doctor_finds_each_fault_and_its_remedy_mends_it(home, team, pairs, files, monkeypatch):
    project, _ = pairs(4)
    home.run("attach", project.id)
    findings = home.json("doctor")
    checks = ["token", "backend", "config", "connection", "images", "webhook", "order"]
    assert [(f["check"], f["ok"]) for f in findings] == [(check, True) for check in checks]

    project.change(sampling="Sequential sampling")
    (_, (webhook,)) = hooks(team, project)
    team.api("PATCH", f"webhooks/{webhook['id']}/", json={"url": f"{files.url}/elsewhere"})
    files.has_cors = False
    found = failures(home)
    for symptom in ("sampling is Sequential", "did not arrive", "sends no CORS header"):
        assert symptom in found
    files.has_cors = True
    home.run("attach", project.id)
    home.run("doctor")

    prediction = next(iter(project.tasks().values()))["predictions"][0]
    team.api("PATCH", f"predictions/{prediction['id']}/", json={"score": 0.9})
    assert "deleted or edited" in failures(home)
    home.run("attach", project.id)
    home.run("doctor")

    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "wrong")
    assert "refused the token" in failures(home)


def test_doctor_sees_that_people_ignore_the_order(home, pairs):
    project, _ = pairs(30)
    home.run("attach", project.id)
    by_score = sorted(project.tasks().values(), key=lambda task: task["predictions"][0]["score"])
    for task in by_score[-5:]:
        project.answer("ann", task["id"])
    home.sync(project)
    assert "answering out of order" in failures(home)


def test_doctor_tries_each_direction(home, pairs, refusing_url, monkeypatch):
    project, _ = pairs(1)
    home.run("attach", project.id)
    monkeypatch.setenv("TERRALOOP_SERVER__BACKEND_URL", refusing_url)
    found = failures(home)
    assert "Nothing answers" in found
    assert "connection" not in found


def test_the_embedded_studio_calls_no_private_address_but_the_backends(team, pairs, files):
    project, _ = pairs(1)

    def is_taken(url):
        hook = {"project": project.id, "url": url, "is_active": False}
        return team.admin.post("/api/webhooks/", json=hook).is_success

    assert is_taken(files.url)
    assert not is_taken(files.url.replace("127.0.0.1", "127.0.0.2"))
