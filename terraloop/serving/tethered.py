"""`python -m terraloop.serving.tethered MODULE ARGS`: run a module until standard input closes.

The parent holds the other end, so this process ends with it, even if it is killed outright.
"""

import os
import runpy
import sys
import threading


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
