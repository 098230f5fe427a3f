"""Change F1 on `test` after `terraloop train`, `predict` and `evaluate`."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.commands import terraloop
from benchmarks.mask_data import data_folder


def trained_f1(dataset, model, *options):
    """The F1, and what `train` printed."""
    test = dataset / "test"
    trained, _ = terraloop("train", dataset, "-o", model, *options)
    with tempfile.TemporaryDirectory() as maps:
        terraloop("predict", model, test / "A", test / "B", "-o", maps)
        return terraloop("evaluate", maps, test / "label")[0]["f1"], trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["levir_cd", "cdd", "oscd"])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--network", default="light")
    options = parser.parse_args()
    for name in options.datasets:
        with tempfile.TemporaryDirectory() as scratch:
            recipe = "--minutes", options.minutes, "--network", options.network, "--seed", 0
            f1, trained = trained_f1(data_folder() / "imagery" / name, Path(scratch, "m"), *recipe)
        steps, val = trained["steps"], trained["validation_f1"]
        print(f"{name:10} {steps:6} steps   F1 on val {val:.3f}, on test {f1:.3f}", flush=True)


if __name__ == "__main__":
    main()
