"""Rerun the benchmarks, one after another, and keep what each prints."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.commands import terraloop
from benchmarks.mask_data import data_folder

MODEL = "MODEL"  # Stands for one that is trained first, for two minutes.
GROUPS = {
    "speed": [
        *(f"command_speed {MODEL}", f"large_scene {MODEL}", "console", "library", "ml_protocol"),
        *("webhooks", "brush_rle", "mask_speed", "choice_speed", "national", "against_stock"),
    ],
    "scale": ["scale", "workers", "pace --seconds 75", "load", "faults"],
    "crowd": [
        *("mask_accuracy", "mask_crowd_size", "mask_overlap", "choice_accuracy"),
        *("early_stopping", "qualification", "warning_signs", "area_coverage", "loop_quality"),
    ],
    "models": [
        *("training", "labelling strategies", "labelling system", "clicks", "triage"),
        *("registration", "land_cover chips", "land_cover photos --minutes 6"),
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=GROUPS, nargs="+", default=GROUPS)
    parser.add_argument("--output", type=Path, default=Path("measurements"))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    model, failed = options.output.resolve() / "levir.safetensors", []
    for run in (run for group in options.only for run in GROUPS[group]):
        if MODEL in run and not model.exists():
            terraloop("train", data_folder() / "imagery" / "levir_cd", "-o", model)
        name, *arguments = (str(model) if word == MODEL else word for word in run.split())
        report, began = options.output / f"{'-'.join(run.split()[:2])}.txt", time.monotonic()
        with report.open("w") as file:
            command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
            if subprocess.run(command, stdout=file).returncode:
                failed.append(name)
        print(f"{report}: {(time.monotonic() - began) / 60:.1f} minutes", flush=True)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
