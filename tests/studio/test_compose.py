import json

import httpx
import psycopg
import pytest

from campaign.folder import Campaign
from campaign.schema import Label
from terraloop.demo.account import Account
from tests.support.compose import config, deployment, variables
from tests.support.rasters import chips
from tests.support.servers import eventually


def test_the_file_has_no_default_password_and_publishes_only_on_loopback(tmp_path):
    given = variables(tmp_path)
    for name in given:
        refused = config({key: value for key, value in given.items() if key != name})
        assert (refused.returncode != 0, name in refused.stderr) == (True, True)
    services = json.loads(config(given, "--profile", "gpu").stdout)["services"]
    assert all("healthcheck" in service for service in services.values())
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {(p["host_ip"], p["target"]) for p in ports} == {("127.0.0.1", n) for n in (8080, 9090)}
    for part in ("command", "environment", "volumes"):
        assert services["gpu-worker"][part] == services["worker"][part]


def test_its_commands_take_an_answer_through_to_a_label(tmp_path, monkeypatch):
    chips(tmp_path / "imagery", 6)
    given = variables(tmp_path / "imagery")
    # So that the answer arrives only if Label Studio's webhook and Redis carry it.
    monkeypatch.setenv("TERRALOOP_QUEUES__POLL_SECONDS", "3600")
    with deployment(tmp_path, given) as compose:
        for name in ("label-studio", "redis"):
            compose.start(name)
        compose.run("backend", "init")
        compose.run("backend", "add", "/imagery/A", "/imagery/B")
        assert not any(map(compose.is_healthy, ["backend", "worker"]))
        compose.start("worker")
        link = compose.run("backend", "invite").strip()
        person = Account(link, "ann@simulated.example", "a-test-password")
        task = eventually(person.next_task)
        assert httpx.get(task["data"]["after"]).content.startswith(b"\x89PNG")
        person.submit(task["id"], [])

        campaign = Campaign(tmp_path / "campaign")
        assert not (campaign.folder / "campaign.db").exists()
        with campaign.session() as session:
            eventually(lambda: session.query(Label).count())
        campaign.close()
        compose.wait_for("worker")
        token = (campaign.private / "metrics-token").read_text()
        url = compose.here("backend", "http://127.0.0.1:9090/metrics")
        metrics = httpx.get(url, headers={"Authorization": f"Bearer {token}"}).text
        assert 'terraloop_workers{kind="chunks"} 1.0' in metrics

        login = f"studio:{given['STUDIO_DATABASE_PASSWORD']}@127.0.0.1:{compose.postgres.port}"
        with pytest.raises(psycopg.OperationalError, match="permission denied"):
            psycopg.connect(f"postgresql://{login}/terraloop")
    logged = compose.log("backend") + compose.log("worker")
    assert "error" not in {json.loads(line)["level"] for line in logged.splitlines()}
    secrets = [value for name, value in given.items() if name != "IMAGERY"]
    assert [secret for secret in secrets if secret in logged + compose.log("label-studio")] == []
