"""Each page's commands, run in order on generated files with the names that it uses."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely

from campaign.folder import Campaign
from sync import team
from sync.loop import Loop
from terraloop.demo import views
from tests.support.manual import PAGES, blocks, calls
from tests.support.rasters import box_of, chips, geotiff, ground, layer, pair, picture

NEED_SERVERS = {"demo", "serve", "worker", "attach", "detach", "invite", "doctor"}
SLOW = {"simulate"}
ELSEWHERE = re.compile(r"(?m)^(export|docker) ")
SIDE = 256


def runnable(page):
    return [
        arguments
        for block in blocks(page, "sh")
        if not ELSEWHERE.search(block)
        for arguments in calls(block)
        if not {*arguments} & (NEED_SERVERS | SLOW) and "://" not in " ".join(arguments)
    ]


def a_pair(rng):
    before, after, truth = pair(rng, SIDE, objects=40)
    for name, pixels in (("before", before), ("after", after)):
        geotiff(Path(f"{name}.tif"), np.moveaxis(pixels, -1, 0))
    for name in ("masks", "truth"):
        geotiff(Path(f"{name}.tif"), truth)


def a_campaign(run, rng, channel):
    a_pair(rng)
    run("init")
    run("add", "before.tif", "after.tif", "--labels", "truth.tif", "--tile-size", 64)
    team.welcome(Loop.of(Campaign(Path())), channel)
    channel.people.append("someone@example.com")
    run("sync")


def only_a_pair(run, rng, channel):
    a_pair(rng)


def for_imagery(run, rng, channel):
    a_pair(rng)
    for folder, name in zip(chips(Path("chips"), 4), ("before", "after", "masks"), strict=True):
        folder.rename(name)
    for source, year in (("before", 2023), ("after", 2025)):
        Path("scenes").mkdir(exist_ok=True)
        shutil.copy(f"{source}.tif", f"scenes/{year}-06-15.tif")
    layer(Path("district.gpkg"), [box_of(0, 0, 100, 100)])
    run("init")


def for_maps(run, rng, channel):
    a_campaign(run, rng, channel)
    run("sync", "--train")
    run("models", "export", "-o", "model.safetensors")


def for_models(run, rng, channel):
    a_pair(rng)
    data = chips(Path("own"), 20)
    chips(Path("data/train"), 8, seed=2)
    chips(Path("more-data/train"), 4, seed=1)
    run("init")
    with pytest.MonkeyPatch.context() as patch:
        # Ten tiles, of which at most five are empty, so that versions can be compared.
        patch.setenv("TERRALOOP_IMAGERY__VALIDATION_SHARE", "0.5")
        run("add", *data[:2], "--labels", data[2])
    run("train", "data", "-o", "first", "--steps", 2)
    for _ in range(3):
        run("models", "import", "first")


def for_landcover(run, rng, channel):
    geotiff(Path("scene.tif"), ground(rng, SIDE))
    fields = [box_of(0, 0, 50, 50), box_of(60, 60, 99, 99)]
    layer(Path("fields.gpkg"), fields, label=["Water", "Cropland"])


def for_chips(run, rng, channel):
    geotiff(Path("scenes/2025-06-15.tif"), ground(rng, SIDE))
    geotiff(Path("elevation.tif"), ground(rng, SIDE, bands=1))
    classes = np.uint8(1 + np.indices((SIDE, SIDE))[1] * 3 // SIDE)
    for name in ("prior", "new"):
        geotiff(Path(f"{name}.tif"), classes)
    whole = box_of(0, 0, SIDE, SIDE)
    layer(Path("provinces.gpkg"), [whole], name=["North"])
    layer(Path("controls.gpkg"), [shapely.buffer(whole, 100)], label=["Forest"])
    for index, name in enumerate(["Forest", "Shrub"] * 2):
        for folder in (f"eurosat/train/{name}", "new-chips"):
            picture(Path(folder, f"{index}.png"), pair(rng, 32)[0])


def for_photos(run, rng, channel):
    square = {"label": "Tree", "shape_type": "rectangle", "points": [[0, 0], [90, 90]]}
    labels = {"imageWidth": views.WIDTH, "imageHeight": views.HEIGHT, "shapes": [square]}
    for photo in list(views.generate(Path(), sites=1)[0].glob("*/*.jpg")):
        photo.with_suffix(".json").write_text(json.dumps(labels))


def for_aggregate(run, rng, channel):
    Path("answers.csv").write_text("task,annotator,label\n1,ann,crop\n1,bo,crop\n2,ann,wood\n")
    Path("truth.csv").write_text("task,label\n1,crop\n")
    for name in ("ann", "bo"):
        picture(Path(f"masks/1/{name}.png"), pair(rng)[2])
    tick = {"type": "choices", "from_name": "cover", "value": {"choices": ["crop"]}}
    task = {"id": 1, "data": {}, "annotations": [{"completed_by": 1, "result": [tick]}]}
    Path("export.json").write_text(json.dumps([task]))


SETUPS = {
    "README": only_a_pair,
    "aggregate": for_aggregate,
    "chips": for_chips,
    "imagery": for_imagery,
    "landcover": for_landcover,
    "maps": for_maps,
    "models": for_models,
    "photos": for_photos,
    "triage": only_a_pair,
}


def cheaply(arguments):
    """One sync for `up`, few chips, and two steps of training. The last of two options counts."""
    if "up" in arguments:
        return [*arguments[: arguments.index("up")], "sync"]
    counts = ["--count", 12] * ("--count" in arguments)
    return [*arguments, *counts, *["--steps", 2] * (arguments[0] == "train")]


@pytest.mark.parametrize("name", [n for n in PAGES if n != "tutorial" and runnable(PAGES[n])])
def test_a_pages_commands_succeed(name, run, rng, channel, monkeypatch):
    monkeypatch.setenv("TERRALOOP_TRAINING__STEPS", "2")
    SETUPS.get(name, a_campaign)(run, rng, channel)
    for arguments in runnable(PAGES[name]):
        run(*cheaply(arguments))
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).exists()
