"""Each command from start to exit, on a small generated scene and on one 16 times its area."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from terraloop.demo.scenes import generate

SIDES = (2048, 8192)


def measure(*arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "terraloop", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss // 1024} MB"


def run(folder, side):
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's.
        before, after, truth = pool.submit(generate, folder, side).result()
    campaign, data, model, found = (folder / name for name in ("c", "data", "model", "map.tif"))
    return {
        "--help": measure("--help"),
        "init": measure("init", campaign),
        "add, with gold and labels": measure(
            "-C", campaign, "add", before, after, "--gold", truth, "--labels", truth
        ),
        "status": measure("-C", campaign, "status"),
        "export": measure("-C", campaign, "export", data),
        "export again": measure("-C", campaign, "export", data),
        "train, for 3 s": measure("train", data, "-o", model, "--minutes", 0.05),
        "predict": measure("predict", model, before, after, "-o", found),
        "evaluate": measure("evaluate", found, truth),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = [run(Path(folder, str(side)), side) for side in SIDES]
    print(f"{'':28}" + "".join(f"{f'{side} x {side}':>20}" for side in SIDES))
    for name in results[0]:
        print(f"{name:28}" + "".join(f"{result[name]:>20}" for result in results))


if __name__ == "__main__":
    main()
