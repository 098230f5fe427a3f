"""Simulated annotators on real Label Studio, with PostgreSQL and Redis, while the model trains."""

import argparse
import os
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from sqlalchemy import func, make_url, select

from campaign.folder import Campaign
from campaign.schema import Answer, Assignment, Version
from campaign.settings import Settings
from sync import intake
from sync.loop import TRAINING_LOCK, Loop
from terraloop.demo import scenes
from terraloop.demo.account import Account
from tests.support.crowd import Crowd
from tests.support.databases import PostgreSQL, Redis
from tests.support.faults import audit
from tests.support.servers import eventually, free_ports, up
from tests.support.studio import stock_studio


@contextmanager
def serving(folder: Path):
    with ExitStack() as stack:
        postgresql, redis = stack.enter_context(PostgreSQL()), stack.enter_context(Redis())
        url = make_url(postgresql.new_database())
        parts = {"HOST": url.host, "PORT": url.port, "NAME": url.database, "USER": url.username}
        database = {f"POSTGRE_{name}": str(value) for name, value in parts.items()}
        database |= {"DJANGO_DB": "default", "POSTGRE_PASSWORD": url.password}
        port, studio_port = free_ports(2)
        studio = stack.enter_context(
            stock_studio(folder / "studio", (port, studio_port), **database)
        )

        settings = Settings(kind="change", assist={"enabled": False})
        loop = Loop.of(Campaign.create(folder / "campaign", settings, postgresql.new_database()))
        before, after, masks = scenes.generate(folder, side=6144)
        intake.add(loop, [before, after], masks, tile_size=128)
        environment = os.environ | {
            "LABEL_STUDIO_URL": studio.studio_url,
            "LABEL_STUDIO_API_KEY": studio.studio_token,
            "TERRALOOP_REDIS_URL": redis.url,
        }
        _, link = stack.enter_context(up(loop.campaign.folder, "--port", port, env=environment))
        yield loop, {"generated": masks}, link


def watch(loop, crowd, seconds):
    """Each second: whether it trained, the load, and how long each answer took to be stored."""
    trained, loads, delays, end = [], [], {}, time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(1)
        try:
            with loop.campaign.lock(TRAINING_LOCK).acquire(blocking=False):
                trained.append(False)
        except TimeoutError:
            trained.append(True)
        loads.append(os.getloadavg()[0])
        with loop.campaign.session() as session:
            stored = set(map(int, session.scalars(select(Answer.submission))))
        for number in (stored & set(crowd.sent)) - delays.keys():
            delays[number] = time.monotonic() - crowd.sent[number].at
    return np.mean(trained), np.mean(loads), list(delays.values())


def spread(seconds):
    return "median {:.1f} s, 95% within {:.1f} s, slowest {:.1f} s".format(
        *np.percentile(seconds, [50, 95, 100])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--pace", type=float, default=20, help="Seconds that a tile takes.")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="load-"))
    print(f"The logs are left in {folder}.", flush=True)
    with serving(folder) as (loop, truth, link):
        names = (f"person-{number:02}@simulated.example" for number in range(options.people))
        accounts = [Account(link, name, "a-test-password") for name in names]
        for account in accounts:
            eventually(account.next_task, 600)
        print("Everyone has a queue.", flush=True)
        crowd = Crowd(loop, truth, accounts, seed=0)
        with crowd.at_work(options.pace):
            training, load, delays = watch(loop, crowd, 60 * options.minutes)
        with suppress(AssertionError):
            eventually(lambda: not audit.lost(loop, crowd.sent))
        lost, twice = audit.lost(loop, crowd.sent), audit.stored_twice(loop)
        with loop.campaign.session() as session:
            versions = session.scalar(select(func.count(Version.id)))
            shown = session.scalar(select(func.count()).where(Assignment.shown))
    edits = sum(each.edits for each in crowd.sent.values())
    print(f"{len(crowd.sent)} submissions and {edits} edits. Failed requests: {len(crowd.errors)}.")
    print(f"{len(set(crowd.dry))} people found their queue empty, on {len(crowd.dry)} looks.")
    print(f"Lost: {len(lost)}. Stored twice: {len(twice)}.")
    print(f"Submit or next task: {spread(crowd.waits)}.")
    print(f"From submit to stored, looked at each second: {spread(delays)}.")
    print(f"Training ran {training:.0%} of the time: {versions} models, {shown} pre-labels.")
    print(f"Load average {load:.1f} on {os.cpu_count()} cores.")
    sys.exit(bool(crowd.dry or lost or twice))


if __name__ == "__main__":
    main()
