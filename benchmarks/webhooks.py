"""How soon the backend answers, under `terraloop up`, while the model trains on LEVIR.

Four simulated annotators work in Label Studio meanwhile. Each request opens its own connection, as
Label Studio's do, and wakes a real sync.
"""

import http.client
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from filelock import Timeout
from sqlalchemy import select

from benchmarks.commands import terraloop
from benchmarks.mask_data import data_folder
from campaign.folder import Campaign
from campaign.schema import Assignment
from campaign.settings import Settings
from imagery.matching import images_in
from sync.loop import TRAINING_LOCK, Loop
from terraloop.demo.colleagues import TEAM, colleagues_at_work
from terraloop.serving.addresses import Addresses
from tests.support.servers import eventually, free_ports, up

REQUESTS = 1000


def is_training(campaign):
    try:
        with campaign.lock(TRAINING_LOCK).acquire(blocking=False):
            return False
    except Timeout:
        return True


def milliseconds(method, url, headers):
    time.sleep(0.03)
    start, place = time.perf_counter(), urlsplit(url)
    connection = http.client.HTTPConnection(place.netloc)
    connection.request(method, place.path, headers=headers)
    reply = connection.getresponse()
    reply.read()
    connection.close()
    assert reply.status == 200
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    levir = data_folder() / "imagery" / "levir_cd"
    with tempfile.TemporaryDirectory() as folder:
        campaign = Campaign.create(Path(folder), Settings(kind="change"))
        for split, option in (("val", "--labels"), ("train", "--gold")):
            pair = levir / split / "A", levir / split / "B"
            terraloop("-C", folder, "add", *pair, option, levir / split / "label")
        truth = images_in(levir / "train" / "label") | images_in(levir / "val" / "label")
        port, studio_port = free_ports(2)
        with (
            up(folder, "--port", port, "--studio-port", studio_port) as (_, link),
            colleagues_at_work(
                Loop.of(campaign), link, truth, pace=15, team=dict(list(TEAM.items())[:4])
            ),
            campaign.session() as session,
        ):
            links = Addresses.of(campaign).links
            key = eventually(lambda: session.scalar(select(Assignment.key)))
            eventually(lambda: is_training(campaign))
            hooks = [
                (links.webhook("queue", n % 4 + 1), links.webhook_headers("queue", n % 4 + 1))
                for n in range(REQUESTS)
            ]
            times = {
                "webhook": [milliseconds("POST", *hook) for hook in hooks],
                "tile image": [
                    milliseconds("GET", links.picture(key, "after"), {}) for _ in range(200)
                ],
            }
            assert is_training(campaign), "training ended before the measurement did"
    print(f"{'ms':12}{'median':>8}{'99th':>8}{'most':>8}")
    for name, taken in times.items():
        print(f"{name:12}" + "".join(f"{t:8.1f}" for t in np.percentile(taken, [50, 99, 100])))


if __name__ == "__main__":
    main()
