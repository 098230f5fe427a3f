import re

from tests.support.servers import free_ports, terraloop


def test_the_demo_runs_the_loop_on_a_real_sentinel_2_pair(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("TERRALOOP_TRAINING__STEPS", "20")
    monkeypatch.setenv("TERRALOOP_SELECTION__MINUTES", "0.02")
    files = [
        real_data / "imagery/oscd/test" / part / "hongkong.tif" for part in ("A", "B", "label")
    ]
    port, studio_port = free_ports(2)
    done = terraloop(
        *("demo", "--imagery", *files, "--tile-size", 64, "--answers", 100, "--pace", 1),
        *("--folder", tmp_path / "demo", "--port", port, "--studio-port", studio_port),
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"(?m)^\d+ +live", done.stdout)
    assert len(re.findall(r"(?m)^\S+@simulated\.example", done.stdout)) == 5
    assert "failed" not in done.stdout
    assert float(re.search(r"label iou +(\S+)", done.stdout)[1]) > 0.3
