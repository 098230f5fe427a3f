"""How long the console takes to serve each page of a large campaign, over HTTP.

`python -m benchmarks.console [DIR]` keeps the campaign in DIR, to be timed again.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import httpx
from sqlalchemy import select

from benchmarks import synthetic
from campaign import facts
from campaign.activity import Topic, note
from campaign.folder import Campaign
from campaign.schema import Entry, Scene, Version
from campaign.states import Promotion
from ml_backend.recipe import Point, Recipe, Record
from sync import conduct, cycle
from sync.channels.memory import MemoryChannel
from sync.loop import Loop
from sync.views.pyramid import top_level
from sync.views.sheets import Sheet
from terraloop.console import passwords
from tests.support.servers import COMMAND, eventually, free_ports

TILES, ANNOTATORS, ANSWERS, VERSIONS, EVENTS = 100_000, 300, 250_000, 500, 20_000
REPEATS = 7
PAGES = [
    *("/", "/map", "/tiles", "/tiles?name=_0256", "/tiles?stage=fresh&order=next"),
    *("/tiles?order=confidence", "/tiles?order=changed", "/tiles?page=2000", "/tiles?annotator=7"),
    *("/tiles/{tile}", "/annotators", "/annotators/7", "/annotators/7/own", "/models"),
    *("/models/compare?a=1&b=2", "/data", "/activity", "/activity?show=logins"),
    *("/pictures/{tile}/date/1", "/pictures/{tile}/label", "/pictures/{tile}/disagreement"),
    *("/pictures/answers/1", "/map/1/1/0/0/0", "/map/1/labels/0/0/0", "/map/1/status/0/0/0"),
    *("/map/1/1/{top}/0/0", "/map/1/labels/{top}/0/0", "/map/1/status/{top}/0/0"),
    *("/map/1/tile?x=9&y=9", "/tiles/all.csv", "/annotators/all.csv", "/activity/all.csv"),
    *("/login", "/health", "/metrics"),
]


def build(folder):
    """With full queues, a long log, and versions that have no weights."""
    loop = synthetic.build(folder, TILES, ANNOTATORS, ANSWERS)
    cycle.sync(loop, MemoryChannel())
    curve = [Point(step=n, seconds=n, loss=1 / n, f1=0.8) for n in range(1, 21)]
    record = Record(recipe=Recipe(), curve=curve).model_dump(mode="json")
    judged = {"promotion": Promotion.PASSED, "validation_tiles": 64, "f1": 0.8, "labels": {}}
    with loop.campaign.session() as session:
        session.add_all(
            Version(
                id=n, added_at=datetime.now(UTC), training_tiles=16 * n, record=record, **judged
            )
            for n in range(1, VERSIONS + 1)
        )
        facts.LIVE_VERSION.set(session, VERSIONS)
        for n in range(EVENTS):
            note(session, Topic.ACTION, "admin", f"Reopened tile {n}.")
    conduct.review(loop)


def is_up(http):
    with suppress(httpx.TransportError):
        return http.get("/health").is_success


def main(folder):
    if not folder.exists():
        build(folder)
    campaign, (port,) = Campaign(folder), free_ports(1)
    with campaign.session() as session:
        tile = session.scalar(select(Entry.id).where(Entry.role == "gold").limit(1))
        top = top_level(Sheet.of(Loop.of(campaign), session, session.get(Scene, 1)))
    token = {"Authorization": f"Bearer {campaign.secrets.signed('metrics')}"}
    command = [*COMMAND, "-C", str(folder), "serve", "--port", str(port)]
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)
    as_installed = os.environ | {"TERRALOOP_ASSIST__ENABLED": "false"}  # Without that extra.
    with subprocess.Popen(command, env=as_installed) as backend:
        try:
            eventually(lambda: is_up(http))
            http.get("/login", params={"ticket": passwords.ticket(campaign)})
            print("| Page | First, ms | Then, median ms |\n| --- | --- | --- |")
            for path in PAGES:
                times = []
                for _ in range(1 + REPEATS):
                    began = time.perf_counter()
                    headers = token if path == "/metrics" else {}
                    reply = http.get(path.format(tile=tile, top=top), headers=headers)
                    assert not reply.is_error, path
                    times.append(1000 * (time.perf_counter() - began))
                print(f"| `{path}` | {times[0]:.0f} | {median(times[1:]):.0f} |", flush=True)
        finally:
            backend.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if sys.argv[1:] else Path(scratch) / "campaign")
