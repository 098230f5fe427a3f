import csv
import json

import numpy as np
import pyogrio
import rasterio

from ml_backend.fusion import fused
from ml_backend.prediction import Prediction
from ml_backend.scaling import is_upright
from ml_backend.segmentation import Segmentation
from tests.support.lessons import land_cover, samples
from tests.support.rasters import box_of, geotiff, ground, layer, picture


def test_a_legend_with_codes_and_colours_goes_through_to_the_map(run, tmp_path, rng):
    classes = np.repeat(np.uint8([[10, 20, 80, 80]]), 64, axis=1).repeat(256, axis=0)
    image, labels = (
        geotiff(tmp_path / "i.tif", ground(rng, 256)),
        geotiff(tmp_path / "l.tif", classes),
    )
    run("init", "--kind", "landcover", "--legend", "10=Grass, 20=Trees #1b7837, 80=Lake")
    run("add", image, "--labels", labels)
    run("export", "map.tif")
    with rasterio.open("map.tif") as file:
        assert file.read(1)[0, ::64].tolist() == [10, 20, 80, 80]
        assert file.colormap(1)[20] == (27, 120, 55, 255)
    run("export", "map.gpkg")
    named = dict(zip(*pyogrio.raw.read("map.gpkg")[3][:2], strict=True))
    assert named == {"Grass": 10, "Trees": 20, "Lake": 80}
    assert "holds the value 30" in run(
        "add", image, "--labels", geotiff(labels, classes + 10), fails=True
    )
    settings = tmp_path / "terraloop.toml"
    settings.write_text(settings.read_text().replace("80=Lake", "80=Sea"))
    assert "The classes were Grass, Trees, Lake" in run("status", fails=True)


def test_a_change_campaign_can_have_several_classes(run, tmp_path, rng):
    dates = [geotiff(tmp_path / f"{n}.tif", ground(rng, 256)) for n in range(2)]
    run("init", "--legend", "Built, Cleared")
    shapes = [box_of(0, 0, 10, 10), box_of(20, 20, 40, 40)]
    run("add", *dates, "--labels", layer(tmp_path / "l.gpkg", shapes, label=["cleared", "Built"]))
    run("export", "map.geojson")
    found = json.loads((tmp_path / "map.geojson").read_text())["features"]
    areas = {
        each["properties"]["class"]: round(each["properties"]["area_m2"], -2) for each in found
    }
    assert areas == {"Built": 40_000, "Cleared": 10_000}


def test_folders_of_chips_train_a_classifier(run, tmp_path, rng):
    for band, name in enumerate(["Red", "Green", "Blue"]):
        for index in range(8):
            chip = rng.integers(0, 120, (24 + index, 24, 3), np.uint8)
            chip[..., band] += 100
            picture(tmp_path / "data" / "train" / name / f"{name}-{index}.png", chip)
    run("train", "data", "-o", "m", "--steps", 50, "--seed", 0)
    run("predict", "m", "data/train", "-o", "chips.csv")
    rows = list(csv.DictReader((tmp_path / "chips.csv").read_text().splitlines()))
    assert sum(row["task"].startswith(row["label"]) for row in rows) >= 22


def test_four_networks_are_trained_saved_and_gone_on_from_as_one(run, tmp_path):
    for index, tile in enumerate(land_cover(0, 4, bands=3)):
        geotiff(tmp_path / "data" / "train" / "image" / f"{index}.tif", tile.pixels.bands[0])
        picture(tmp_path / "data" / "train" / "label" / f"{index}.png", tile.mask)
    run("train", "data", "-o", "m", "--network", "fusion", "--steps", 1)
    run("train", "data", "-o", "n", "--network", "fusion", "--steps", 1, "--start", "m")
    first, second = (Segmentation().load(tmp_path / name).members for name in "mn")
    assert [m.record.recipe.network for m in second] == [
        "unet",
        "unet++",
        "deeplabv3",
        "deeplabv3+",
    ]
    for old, new in zip(first, second, strict=True):
        assert (old.network.head[0].weight - new.network.head[0].weight).abs().max() < 0.01
    run("predict", "n", "data/train/image", "-o", "maps")
    assert {path.name for path in tmp_path.iterdir()} == {"data", "m", "n", "maps"}


def test_the_majority_wins_a_pixel_and_a_tie_goes_to_the_surer_pair():
    def says(*chances):
        return Prediction(np.float32([1 - np.array([chances]), [chances]]), np.ones((1, 3), bool))

    votes = [says(0.51, 0.9, 0.6), says(0.51, 0.9, 0.6), says(0.51, 0.4, 0.1), says(0, 0.4, 0.1)]
    assert fused(votes).mask.tolist() == fused(votes[::-1]).mask.tolist() == [[1, 1, 0]]


def test_only_tiles_with_a_sky_count_as_upright():
    tiles = samples(0, 20)
    assert not is_upright(tiles)
    for tile in tiles:
        tile.mask[:20] = 2
    assert is_upright(tiles)
