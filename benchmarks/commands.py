"""Running the `terraloop` command from a benchmark."""

import json
import subprocess
import sys
import time


def terraloop(*arguments):
    """The command's result, and the seconds that it took from start to end."""
    command = [sys.executable, "-m", "terraloop", *map(str, arguments), "--json"]
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout), time.perf_counter() - start
