"""Five simulated people who each answer a chip a second, on the embedded Label Studio."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from campaign.folder import Campaign
from ml_backend.progress import quietly
from sync.kinds import settings_for
from sync.loop import Loop
from terraloop.demo import setting_up
from terraloop.demo.account import Account
from terraloop.demo.colleagues import result_for
from tests.support.servers import eventually, free_ports, up


def work(loop, truth, account, seconds):
    """The tasks done, the cards among them, and how often there was none."""
    rng, done, cards, dry = np.random.default_rng(), 0, 0, 0
    start = time.monotonic()
    while time.monotonic() < start + seconds:
        if task := account.next_task():
            account.submit(task["id"], result_for(loop, task, truth, "careful", rng), lead_time=1)
            done, cards = done + 1, cards + ("<style>" in task["data"]["css"])
        else:
            dry += 1
        time.sleep(max(0, start + done + dry - time.monotonic()))
    return done, cards, dry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=120)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = settings_for("chips", **setting_up.SETTINGS["chips"])
        loop = Loop.of(Campaign.create(Path(folder), settings))
        truth, (port, studio_port) = setting_up.fill(loop, None, None, quietly), free_ports(2)
        with up(folder, "--port", port, "--studio-port", studio_port) as (_, link):
            names = (f"quick-{n}@simulated.example" for n in range(options.people))
            team = [Account(link, name, "a-test-password") for name in names]
            eventually(lambda: all(account.next_task() for account in team))
            with ThreadPoolExecutor(len(team)) as pool:
                counts = list(pool.map(lambda one: work(loop, truth, one, options.seconds), team))
    done, cards, dry = np.sum(counts, axis=0)
    print(f"{done} tasks in {options.seconds} s, {cards} of them cards. Found empty: {dry} times.")


if __name__ == "__main__":
    main()
