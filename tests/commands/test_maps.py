import csv
import json

import numpy as np
import pyogrio
import pytest
import rasterio
from scipy import ndimage

from tests.support.rasters import box_of, chips, geotiff, layer, origin, pair


@pytest.fixture
def town(tmp_path, rng):
    """The later date lies five pixels to the right."""
    before, after, truth = pair(rng, 600, objects=12)
    geotiff(tmp_path / "a.tif", np.moveaxis(before, -1, 0))
    geotiff(tmp_path / "b.tif", np.moveaxis(after, -1, 0), origin(x=500_050))
    geotiff(tmp_path / "truth.tif", truth)
    return truth


def f1(run, path):
    return json.loads(run("evaluate", path, "truth.tif", "--json"))["f1"]


def test_detect_needs_no_model_and_gives_a_map_ranked_tiles_and_polygons(run, town, tmp_path):
    said = run("detect", "a.tif", "b.tif", "-o", "map.tif", "--tiles", "tiles.csv")
    assert "5.00 pixels right and 0.00 down, corrected" in said
    assert f1(run, "map.tif") > 0.9
    with rasterio.open("map.tif") as file:
        assert file.descriptions == ("class", "confidence", "change")
        assert file.read(3)[town > 0].mean() > 90 > 10 > file.read(3)[town == 0].mean()
    rows = list(csv.DictReader((tmp_path / "tiles.csv").read_text().splitlines()))
    changed = [town[int(r["top"]) :, int(r["left"]) :][:120, :120].mean() for r in rows]
    assert (len(rows), changed[0], changed[-1]) == (25, max(changed), 0)
    found = json.loads(run("polygons", "truth.tif", "-o", "truth.shp", "--json"))
    assert found["polygons"] == ndimage.label(town)[1]
    assert found["hectares"] == pytest.approx(np.count_nonzero(town) / 100, 1e-3)


def test_predict_aligns_keeps_to_an_area_and_writes_polygons(run, town, tmp_path):
    chips(tmp_path / "data" / "train", 12)
    run("train", "data", "-o", "m", "--steps", 60, "--seed", 0)
    run("predict", "m", "a.tif", "b.tif", "-o", "map.tif")
    run("predict", "m", "a.tif", "b.tif", "-o", "raw.tif", "--no-align")
    assert f1(run, "map.tif") > 0.88 > f1(run, "raw.tif")
    aoi = layer(tmp_path / "aoi.gpkg", [box_of(100, 0, 250, 600)])
    run("predict", "m", "a.tif", "b.tif", "-o", "part.tif", "--aoi", aoi)
    with rasterio.open("part.tif") as part, rasterio.open("map.tif") as whole:
        assert np.flatnonzero(part.read_masks(1).any(axis=0)).tolist() == list(range(100, 250))
        np.testing.assert_array_equal(part.read()[..., 100:250], whole.read()[..., 100:250])
    run("predict", "m", "a.tif", "b.tif", "-o", "map.gpkg", "--min-area", 20_000)
    assert pyogrio.read_info("map.gpkg")["features"] == ndimage.label(town)[1]
    assert not list(tmp_path.glob(".*"))


def test_a_campaigns_map_comes_out_in_each_format(run, town, tmp_path):
    run("init", "town")
    run("-C", "town", "add", "a.tif", "b.tif", "--labels", "truth.tif")
    run("-C", "town", "export", "maps", "--format", "geotiff")
    assert f1(run, "maps/a.tif") > 0.99
    assert "one of the inputs" in run("-C", "town", "export", "a.tif", fails=True)
    assert "one of the inputs" in run("detect", "a.tif", "b.tif", "-o", ".", fails=True)
    for arguments in (["x.geojson"], ["x.gpkg"], ["shapes", "--format", "shapefile"]):
        written = json.loads(run("-C", "town", "export", *arguments, "--json"))
        about, _, shapes, columns = pyogrio.raw.read(written["output"])
        assert len(shapes) == written["polygons"] == ndimage.label(town)[1]
        assert dict(zip(about["fields"], columns, strict=True))["labelled"].min() == 1
    run("-C", "town", "export", "coco", "--format", "coco")
    assert json.loads((tmp_path / "coco" / "instances_train.json").read_text())["annotations"]
