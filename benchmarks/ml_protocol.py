"""The time of /predict beside a plain `label-studio-ml` backend, and of a smart click.

Terraloop runs under `terraloop up`, attached to a real Label Studio. The two backends are asked in
turn for the same LEVIR pairs, which a third server holds, over a new connection each time.
"""

import argparse
import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.mask_data import data_folder
from imagery.masks import read_mask
from tests.support.servers import eventually, free_ports, terraloop, up
from tests.support.team import BRUSH, file_server, pair_config, teams_studio

LABELLED, WARM_UP, CLICKS = 48, 6, 60


def post(port, path, body, headers):
    """Milliseconds, and the reply."""
    start, connection = time.perf_counter(), http.client.HTTPConnection("127.0.0.1", port)
    connection.request(
        "POST", path, json.dumps(body), {"Content-Type": "application/json", **headers}
    )
    reply = connection.getresponse()
    content = reply.read()
    taken = 1000 * (time.perf_counter() - start)
    assert reply.status == 200, content
    return taken, json.loads(content)


def pairs_in(levir, split, url):
    return [
        {"before": f"{url}/{split}/A/{path.name}", "after": f"{url}/{split}/B/{path.name}"}
        for path in sorted((levir / split / "A").iterdir())
    ]


def is_up(port, call):
    try:
        return post(port, "/setup", call, {})
    except ConnectionError:
        return False


def report(name, taken, peer=None):
    median, slow = np.percentile(taken, [50, 95])
    ratio = f"{np.percentile(peer, 95) / slow:6.1f}x" if peer else ""
    print(f"{name:34}{median:8.1f}{slow:8.1f}{ratio}", flush=True)


def measure(project, port, peer_port, headers, unseen):
    call = {"project": project.id, "schema": project.config}
    eventually(lambda: is_up(peer_port, call))
    times = {"plain": [], "never seen": [], "already scored": []}
    for number, data in enumerate(unseen, 10**6):
        body = call | {"tasks": [{"id": number, "data": data}]}
        for name, taken in times.items():
            time.sleep(0.1)  # For the last one's threads to stop spinning.
            spent, reply = post(peer_port if name == "plain" else port, "/predict", body, headers)
            assert "result" in reply["results"][0]
            taken.append(spent)
    print(f"{'ms':34}{'median':>8}{'95th':>8}")
    for name, taken in times.items():
        report(name, taken[WARM_UP:], times["plain"][WARM_UP:])

    clicks = []
    for x, y in np.random.default_rng(0).uniform(0, 100, (WARM_UP + CLICKS, 2)):
        click = {"type": "keypointlabels", "to_name": "after", "value": {"x": x, "y": y}}
        clicks.append(
            post(port, "/predict", body | {"params": {"context": {"result": [click]}}}, headers)[0]
        )
    print(f"The first click, which loads SAM and embeds the picture: {clicks[0]:.0f}")
    report("a click on an embedded picture", clicks[WARM_UP:])


def retrieve(project, pairs, count):
    """Each link is made distinct, so that every task is fetched and drawn."""
    data = islice(cycle(pairs), count)
    project.add([{date: f"{url}?{n}" for date, url in pair.items()} for n, pair in enumerate(data)])
    start = time.perf_counter()

    def predictions():
        time.sleep(3)
        return sum(project.team.api("GET", f"projects/{project.id}/model-versions/").values())

    project.retrieve_predictions()
    print(f"Retrieve Predictions on {count} new tasks: back in {time.perf_counter() - start:.0f} s")
    eventually(lambda: predictions() >= count + LABELLED, 900)
    print(f"  {predictions()} predictions after {time.perf_counter() - start:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", default="light")
    parser.add_argument("--retrieve", type=int, default=2000, help="tasks")
    options = parser.parse_args()
    levir, (port, peer_port) = data_folder() / "imagery" / "levir_cd", free_ports(2)
    peer = [sys.executable, "-m", "benchmarks.plain_backend", str(peer_port), levir / "test/label"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        teams_studio(Path(scratch)) as team,
        file_server(levir) as files,
        subprocess.Popen(peer, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as plain,
    ):
        project = team.project(pair_config(BRUSH))
        known = pairs_in(levir, "val", files.url)[:LABELLED]
        for task, data in zip(project.add(known), known, strict=True):
            project.answer(
                "ann", task, read_mask(levir / "val/label" / f"{Path(data['after']).stem}.png")
            )
        home = Path(scratch, "home")
        environment = (
            os.environ
            | team.environment
            | {
                "TERRALOOP_TRAINING__MINUTES": "0.4",
                "TERRALOOP_TRAINING__NETWORK": options.network,
                "TERRALOOP_QUEUES__BLIND_SHARE": "0",
                "TERRALOOP_QUEUES__PRELABEL_SAVING": "0",
            }
        )
        try:
            with up(home, "--port", port, env=environment):
                terraloop(
                    "-C",
                    home,
                    "attach",
                    project.id,
                    "--allow-host",
                    files.host,
                    env=environment,
                    check=True,
                )
                shown = json.loads(
                    terraloop("-C", home, "credentials", "--json", env=environment).stdout
                )
                pair = f"{shown['user']}:{shown['password']}".encode()
                headers = {"Authorization": f"Basic {b64encode(pair).decode()}"}
                eventually(
                    lambda: post(port, "/setup", {"project": project.id}, headers)[1][
                        "model_version"
                    ].endswith("-1"),
                    300,
                )
                time.sleep(10)  # For the backend to load the model.
                unseen = pairs_in(levir, "test", files.url)
                measure(project, port, peer_port, headers, unseen)
                retrieve(project, unseen, options.retrieve)
        finally:
            plain.terminate()


if __name__ == "__main__":
    main()
