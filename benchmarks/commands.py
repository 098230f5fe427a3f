"""Running the `terraloop` command from a benchmark."""

import json
import subprocess
import sys
import time

# A child's peak memory counts its parent's, so a small process starts it.
WATCH = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
WATCH += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"


def python(*arguments):
    """What it printed, the seconds that it took from start to end, and its peak GB."""
    command = [sys.executable, "-S", "-c", WATCH, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    *said, peak = subprocess.check_output(command, text=True).splitlines()
    return "".join(said), time.perf_counter() - start, int(peak) / 2**20


def measured(*arguments):
    """The same of a command, with its result."""
    said, *cost = python("-m", "terraloop", *arguments, "--json")
    return json.loads(said), *cost


def terraloop(*arguments):
    return measured(*arguments)[:2]
