"""Label Studio's own command, with its SQLite set up for several writers.

As shipped, two writers that meet fail at once and are retried after seconds. Here they queue.
"""

import os
import sys
from importlib import import_module

from label_studio import server

if __name__ == "__main__":
    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings = import_module("core.settings.base")
    # A line for each request would fill the log, with the keys to the images among them.
    settings.LOGGING["loggers"]["django.server"] = {"level": "ERROR", "propagate": True}
    settings.DATABASES_ALL["sqlite"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",
        "timeout": 30,
        "transaction_mode": "IMMEDIATE",
    }
    server.main()
