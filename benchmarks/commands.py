"""Running the `terraloop` command from a benchmark."""

import json
import subprocess
import sys
import time

# A child's peak memory counts its parent's, so a small process starts it.
WATCH = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
WATCH += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"


def measured(*arguments):
    """The command's result, the seconds that it took from start to end, and its peak GB."""
    command = [sys.executable, "-m", "terraloop", *map(str, arguments), "--json"]
    start = time.perf_counter()
    said = subprocess.check_output([sys.executable, "-S", "-c", WATCH, *command], text=True)
    *result, peak = said.splitlines()
    return json.loads("".join(result)), time.perf_counter() - start, int(peak) / 2**20


def terraloop(*arguments):
    return measured(*arguments)[:2]
