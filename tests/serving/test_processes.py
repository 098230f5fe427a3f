import json

import pytest

from terraloop.errors import UsageError
from terraloop.serving import logs, processes
from terraloop.serving.processes import Service, Supervisor

# Each start adds a line to a file, and then runs the next of the given statements.
CHILD = """
import os, pathlib, sys, time
starts = pathlib.Path(__file__).with_name("starts")
with starts.open("a") as file:
    file.write("x")
exec(sys.argv[len(starts.read_text())])
"""
KILLED, FAILS, STAYS = "os.kill(os.getpid(), 9)", "sys.exit('error: No disk.')", "time.sleep(99)"


@pytest.fixture
def child(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "FIRST_PAUSE", 0.01)
    (tmp_path / "child.py").write_text(CHILD)
    (tmp_path / "starts").touch()
    with Supervisor(tmp_path / "logs") as supervisor:

        def run(*lives, **environment):
            environment["PYTHONPATH"] = str(tmp_path)
            supervisor.start(Service("child", ["child", *lives], environment))
            supervisor.watch(until=lambda: len((tmp_path / "starts").read_text()) == len(lives))

        yield run


def test_a_process_that_has_run_is_restarted_whatever_then_stops_it(child, caplog):
    child(KILLED, KILLED, FAILS, FAILS, FAILS, STAYS)
    assert [record.args[1] for record in caplog.records] == [0.01, 0.02, 0.04, 0.08, 0.16]


def test_one_that_can_never_start_ends_all_with_its_reason(child):
    with pytest.raises(UsageError, match=r"child process cannot start. No disk. See \S+child.log"):
        child(FAILS, FAILS, FAILS, STAYS)


def test_what_a_process_prints_is_kept_as_json_without_secrets_and_within_bounds(
    child, tmp_path, monkeypatch
):
    monkeypatch.setattr(logs, "FILE_BYTES", 2000)
    chatter = "[print(n, os.environ['THEIR_PASSWORD']) for n in range(500)]"
    child(chatter, STAYS, THEIR_PASSWORD="open-sesame")
    files = sorted((tmp_path / "logs").iterdir())
    assert [0 < file.stat().st_size <= 2000 for file in files] == [True] * 4
    last = json.loads(files[0].read_text().splitlines()[-1])
    assert (last["process"], last["message"]) == ("child", "499 [hidden]")


def test_a_log_on_a_full_disk_stops_nothing(child, tmp_path, capfd):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "child.log").symlink_to("/dev/full")
    child("print('x' * 99999); " + KILLED, STAYS)
    assert "Traceback" not in capfd.readouterr().err
