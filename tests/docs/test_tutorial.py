"""docs/tutorial.md, followed from top to bottom by one simulated person."""

import json
import re
from pathlib import Path

import numpy as np
import pyogrio
import pytest
from scipy import ndimage
from sqlalchemy import select

from campaign.folder import Campaign
from campaign.schema import Assignment
from sync import cycle, team
from sync.kinds.kind import AREA
from sync.loop import Loop
from sync.tiles import window_of
from tests.support.manual import PAGES, blocks, calls
from tests.support.rasters import geotiff, pair

YOU = "you@example.com"
SIDE = 512  # Pixels of 10 m.


def answer(channel, truth, question, rounds):
    """What the person does in Label Studio, with the syncs that `up` would do."""
    loop = Loop.of(Campaign(Path("town")))
    for _ in range(rounds):
        cycle.sync(loop, channel)
        with loop.campaign.session() as session:
            for task in channel.waiting_for(YOU, question):
                entry = session.scalar(select(Assignment).filter_by(key=task.offer.key)).entry
                left, top, width, height = window_of(entry.tile)
                if question == AREA:
                    left, top, width, height = left + width // 2, top + height // 2, 1, 1
                value = truth[top : top + height, left : left + width]
                channel.submit(task, YOU, loop.kind.question(entry.question).to_result(value))
    cycle.sync(loop, channel)


def test_two_geotiffs_become_a_map_and_hectares(run, channel, rng, monkeypatch):
    monkeypatch.setenv("TERRALOOP_TRAINING__STEPS", "40")
    monkeypatch.setenv("TERRALOOP_IMAGERY__TILE_SIZE", "64")
    before, after, truth = pair(rng, SIDE, objects=90)
    for name, pixels in (("before", before), ("after", after), ("next-year", after)):
        geotiff(Path(f"{name}.tif"), np.moveaxis(pixels, -1, 0))
    geotiff(Path("truth.tif"), truth)
    truth //= 255

    page, printed = PAGES["tutorial"], {}
    for arguments in (each for block in blocks(page, "sh") for each in calls(block)):
        match arguments:
            case [*_, "up"]:
                settings, (brief,) = Path("town/terraloop.toml"), blocks(page, "toml")
                settings.write_text(re.sub(r"# brief = .*\n", brief, settings.read_text()))
                team.welcome(loop := Loop.of(Campaign(settings.parent)), channel)
                channel.people.append(YOU)
                cycle.sync(loop, channel)
                continue
            case [*_, "status"]:
                answer(channel, truth, None, rounds=2)
                run("-C", "town", "sync", "--train")
            case [*_, "area"]:
                answer(channel, truth, AREA, rounds=8)
        printed[arguments[-1]] = run(*arguments)

    assert all("demolished" in queue.question.instructions() for queue in channel.specs.values())
    assert re.search(rf"{YOU} +expert", printed["status"])
    work = json.loads(run("-C", "town", "status", "--json"))["tiles"]["work"]
    assert 0 < work["labelled"] < 0.7 * work["all"]  # So the rest of the map is the model's.
    assert json.loads(run("evaluate", "change.tif", "truth.tif", "--json"))["f1"] > 0.8
    objects = ndimage.label(truth)[1]
    assert pyogrio.read_info("change.gpkg")["features"] == pytest.approx(objects, rel=0.5)

    row = re.search(r"(?m)^\W*Change\w* +\S+ +(\S+) \((\S+) to (\S+)\)", printed["area"])
    hectares, low, high = (float(each.replace(",", "")) for each in row.groups())
    assert low < hectares < high
    assert hectares == pytest.approx(truth.sum() / 100, abs=high - low)
    assert high - low < hectares
    assert Path("next-change.tif").exists()
    assert list(Path("town-data/train/label").iterdir())
