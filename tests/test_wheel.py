import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    def run(*command, **options):
        return subprocess.check_output(list(map(str, command)), text=True, **options)

    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["importlinter"]["root_packages"]
    files = (path for name in packages for path in (ROOT / name).rglob("*") if path.is_file())
    ours = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == ours
    allowed = (ROOT / ".dockerignore").read_text().split()
    assert [name for name in packages if f"!{name}" not in allowed] == []

    options = "--quiet", "--no-deps", "--no-index", "--no-compile", "--target", tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", *options, wheel)
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    origin = run(sys.executable, "-c", "import campaign; print(campaign.__file__)", **there)
    assert origin.startswith(str(tmp_path))
    run(tmp_path / "site" / "bin" / "terraloop", "init", "made", **there)
    assert (tmp_path / "made" / "campaign.db").stat().st_size
