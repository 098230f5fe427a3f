import json
import os
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
import rasterio

from tests.support.lessons import land_cover
from tests.support.rasters import chips, geotiff, origin, pair, picture
from tests.support.servers import free_ports, terraloop


def test_help_imports_nothing_heavy():
    script = "import sys, terraloop.cli as cli; cli.app(['--help'], standalone_mode=False)"
    script += "; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "evaluate" in done.stdout
    assert {"torch", "numpy", "sqlalchemy", "rasterio"}.isdisjoint(done.stdout.split())


def test_the_backend_imports_no_torch():
    script = "import sys, terraloop.serving.backend; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_init_add_status_and_export(run, tmp_path):
    before, after, masks = chips(tmp_path, 20)
    run("init", "town")
    assert "no imagery yet" in run("-C", "town", "status")
    added = run("-C", "town", "add", before, after, "--gold", masks, "--labels", masks, "--json")
    assert json.loads(added) == {
        "scenes": 20,
        "tiles": 20,
        "validation": 2,
        "gold": 4,
        "labels": 16,
        "shifts": {},
    }
    assert json.loads(run("-C", "town", "status", "--json"))["tiles"]["work"]["labelled"] == 14
    assert json.loads(run("-C", "town", "export", "out", "--json"))["train"] == 14


def test_train_predict_and_evaluate_on_folders_and_on_geotiffs(run, tmp_path, rng):
    before, after, masks = chips(tmp_path / "data" / "Train", 8)
    assert (
        json.loads(run("train", "data", "-o", "m", "--minutes", 0.01, "--json"))["training_tiles"]
        == 8
    )
    run("predict", "m", before, after, "-o", "maps")
    assert json.loads(run("evaluate", "maps", masks, "--json"))["pixels"] == 8 * 64 * 64

    dates = [np.moveaxis(date, -1, 0) for date in pair(rng, 90)[:2]]
    first, second = (
        geotiff(tmp_path / "a.tif", dates[0]),
        geotiff(tmp_path / "b.tif", dates[1], origin(x=500_200)),
    )
    run("predict", "m", first, second, "-o", "map.tif", "--no-align")
    with rasterio.open("map.tif") as found, rasterio.open(first) as source:
        assert (found.crs, found.transform, found.shape) == (source.crs, source.transform, (90, 90))
        assert not found.read_masks(1)[:, :20].any()
        assert found.read_masks(1)[:, 20:].all()
    assert "is one of the inputs" in run("predict", "m", first, second, "-o", first, fails=True)
    assert "takes 2 x 3-band" in run("predict", "m", first, "-o", "x.tif", fails=True)


def test_several_classes_go_from_train_through_predict_to_evaluate(run, tmp_path):
    train = tmp_path / "data" / "train"
    for index, tile in enumerate(land_cover(0, 8)):
        tile.mask[:4] = 255
        geotiff(train / "image" / f"{index}.tif", tile.pixels.bands[0])
        picture(train / "label" / f"{index}.png", tile.mask)
    assert json.loads(run("train", "data", "-o", "m", "--steps", 40, "--json"))["classes"] == 3
    assert {path.name for path in tmp_path.iterdir()} == {"data", "m"}
    run("predict", "m", train / "image", "-o", "maps")
    scores = json.loads(run("evaluate", "maps", train / "label", "--json"))
    assert (scores["mean_iou"] > 0.75, scores["pixels"]) == (True, 8 * 60 * 64)

    refusal = run("train", "data", "-o", "n", "--start", "m", "--network", "fpn", fails=True)
    assert "m is light on mobilenetv2_100, with 3 classes" in refusal
    run("init", "town")
    run("-C", "town", "add", *chips(tmp_path, 2)[:2])
    assert "maps 3 classes on 1 x 5-band" in run("-C", "town", "models", "import", "m", fails=True)


@pytest.mark.parametrize(
    ("truth", "cause"),
    [([1, 2, 2], "neither is plainly the background"), ([0, 1, 2], "holds none above 0")],
)
def test_evaluate_does_not_guess_what_class_numbers_mean(run, tmp_path, truth, cause):
    picture(tmp_path / "truth.png", np.uint8([truth]))
    picture(tmp_path / "said.png", np.uint8([[0, 255, 255]]))
    assert cause in run("evaluate", "said.png", "truth.png", fails=True)


def test_models_are_imported_shown_compared_rolled_back_and_exported(run, tmp_path):
    chips(tmp_path / "data" / "train", 12, seed=1)
    before, after, masks = chips(tmp_path / "own", 50)
    run("train", "data", "-o", "first", "--steps", 20)
    run("train", "data", "-o", "second", "--steps", 10, "--start", "first")
    run("init")
    with pytest.MonkeyPatch.context() as patch:
        # 20 tiles, of which at most 13 are empty, so any draw has enough change to compare on.
        patch.setenv("TERRALOOP_IMAGERY__VALIDATION_SHARE", "0.4")
        run("add", before, after, "--labels", masks)
        patch.setenv("TERRALOOP_TRAINING__NETWORK", "unet")
        assert "Set training.network" in run("models", "import", "first", fails=True)
    run("models", "import", "first")
    run("models", "import", "second")
    run("models", "promote", 2)
    assert re.search(r"steps +10\b", run("models", "show"))
    assert json.loads(run("models", "show", 1, "--json"))["curve"][-1]["step"] == 20
    assert "version 2 differs from version 1" in run("models", "compare", 1)
    assert "Version 1 is live" in run("models", "rollback")
    assert [version["live"] for version in json.loads(run("models", "--json"))] == [True, False]
    assert re.search(r"1 +live +imported", run("status"))
    run("models", "export", "-o", "out")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "first").read_bytes()


def test_evaluate_headlines_change_and_leaves_out_nodata(run, tmp_path):
    picture(tmp_path / "truth.png", np.uint8([[255, 255, 255, 0, 0, 0, 0, 0, 128]]))
    picture(tmp_path / "said.png", np.uint8([[1, 1, 0, 1, 1, 0, 0, 0, 1]]))
    assert json.loads(run("evaluate", "said.png", "truth.png", "--json")) == pytest.approx(
        {"accuracy": 5 / 8, "precision": 2 / 4, "recall": 2 / 3, "f1": 4 / 7, "iou": 2 / 5}
        | {"mean_iou": (2 / 5 + 3 / 6) / 2, "pixels": 8}
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-C nowhere status", "is not a campaign"),
        ("init other --kind maps", "no kind 'maps'"),
        ("init", "a campaign already"),
        ("add a.tif missing.tif", "missing.tif does not exist"),
        ("add a.tif", "has no date in its tags"),
        ("add a.tif a.tif", "Give two dates"),
        ("add a.tif terraloop.toml", "damaged or is not an image"),
        ("add a.tif far.tif", "does not overlap"),
        ("add a.tif b.tif --gold small.png", "small.png is 4 x 4 pixels"),
        ("annotators pause nobody@example.com", "Nobody has signed up"),
        ("models promote 3", "no version 3"),
        ("models rollback", "No version was live before"),
        ("models compare 1 2", "no version 1"),
        ("models show", "no version yet"),
        ("models export -o m", "no version yet"),
        ("models import a.tif", "not a Terraloop model"),
        ("train . -o m --network vit", "no network 'vit'"),
        ("simulate . --strategy smart", "no method called 'smart'"),
        ("simulate . --team careful,lazy", "no profile 'lazy'"),
        ("export .", "did not export"),
        ("export map.tif", "no imagery to map"),
        ("export map.tif --format gpkg", "not named like gpkg"),
        ("export data --min-area 5", "are for maps"),
        ("area", "no model to map with"),
        ("triage", "Triage is off"),
        ("add a.tif b.tif --aoi a.tif", "is not GeoJSON"),
        ("detect a.tif -o map.tif", "takes two dates"),
        ("detect a.tif b.tif -o map.jpg", "Cannot write map.jpg"),
        ("detect a.tif b.tif -o map.tif --min-area 5", "is for polygons"),
        ("polygons a.tif -o map.kml", "Cannot write map.kml"),
        ("train . -o m", "no training images"),
        ("predict m a.tif b.tif -o map.tif", "m does not exist"),
        ("demo --folder .", "is a real campaign"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(run, tmp_path, arguments, cause):
    for name, east in (("a", 500_000), ("b", 500_000), ("far", 900_000)):
        geotiff(tmp_path / f"{name}.tif", np.ones((8, 8), np.uint8), origin(x=east))
    picture(tmp_path / "small.png", np.zeros((4, 4), np.uint8))
    run("init")
    before = run("status", "--json")
    error = run(*arguments.split(), fails=True)
    assert re.fullmatch(rf"error: .*{cause}.*\.", error)
    assert run("status", "--json") == before


@pytest.mark.parametrize("option", ["--port", "--studio-port"])
def test_a_taken_port_is_named_with_its_option(run, option):
    run("init")
    ports = dict(zip(["--port", "--studio-port"], free_ports(2), strict=True))
    with socket.create_server(("127.0.0.1", ports[option])):
        done = terraloop("up", *[word for item in ports.items() for word in item])
    assert done.returncode == 1
    assert re.fullmatch(rf"error: Port {ports[option]} is taken.* {option}\.\n", done.stderr)


def test_an_unreachable_label_studio_is_one_line(run, refusing_url):
    run("init")
    environment = os.environ | {"LABEL_STUDIO_URL": refusing_url, "LABEL_STUDIO_API_KEY": "x"}
    done = terraloop("up", "--port", *free_ports(1), env=environment)
    assert done.returncode == 1
    assert re.fullmatch(r"error: Cannot reach Label Studio at .*LABEL_STUDIO_URL\.\n", done.stderr)


def test_an_unreachable_model_hub_is_one_line(run, tmp_path, refusing_url):
    run("init")
    environment = os.environ | {"HF_ENDPOINT": refusing_url, "HF_HUB_CACHE": str(tmp_path / "hub")}
    port, studio_port = free_ports(2)
    done = terraloop("up", "--port", port, "--studio-port", studio_port, env=environment)
    assert done.returncode == 1
    assert re.fullmatch(r"error: Cannot download the pretrained encoder .*\.\n", done.stderr)
