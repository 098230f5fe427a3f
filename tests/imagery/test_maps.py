import json
from dataclasses import replace

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod
from rasterio.features import rasterize
from scipy import ndimage

from imagery.grid import Grid
from imagery.map_files import Map, MapSpec, write_map
from imagery.map_reading import open_map
from imagery.masks import NODATA, read_mask
from imagery.pixel_areas import PixelAreas
from imagery.polygon_files import write_polygons
from imagery.polygons import polygons_of
from imagery.sampling import Frame
from tests.support.rasters import UTM, geotiff, origin

EARTH = 510_065_621.7e6  # Square metres, of the WGS 84 ellipsoid.


def grid_of(width, height, transform=None, crs=UTM):
    return Grid(width, height, transform or origin(), rasterio.CRS.from_string(crs))


def mapped(classes, confidence, legend=("no", "yes"), inputs=0, asked=None, stop_at=None):
    def strips(first):
        for index in range(first, len(classes) // 100):
            if index == stop_at:
                raise KeyboardInterrupt
            (asked if asked is not None else []).append(index)
            yield np.stack([classes, confidence])[:, 100 * index : 100 * index + 100]

    return Map("m", MapSpec(grid_of(*classes.shape[::-1]), legend), strips, inputs)


def test_a_map_is_a_cog_with_its_place_its_gaps_and_its_legend(tmp_path, rng):
    classes, confidence = rng.integers(0, [[[2]], [[101]]], (2, 700, 900), np.uint8)
    write_map(path := tmp_path / "map.tif", mapped(classes, confidence))
    with rasterio.open(path) as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (file.descriptions, file.overviews(1)) == (("class", "confidence"), [2])
        assert (file.crs, file.transform) == (UTM, origin())
        assert json.loads(file.tags()["LEGEND"]) == {"0": "no", "255": "yes"}
        np.testing.assert_array_equal(file.read(), [255 * classes, confidence])
    np.testing.assert_array_equal(read_mask(path), np.where(confidence, classes, NODATA))
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("inputs", "redone"), [(0, [2, 3]), (1, [0, 1, 2, 3])])
def test_a_stopped_map_goes_on_unless_its_inputs_have_changed(tmp_path, rng, inputs, redone):
    bands, asked, path = rng.integers(1, 3, (2, 400, 50), np.uint8), [], tmp_path / "map.tif"
    with pytest.raises(KeyboardInterrupt):
        write_map(path, mapped(*bands, "abc", stop_at=2))
    assert not path.exists()
    for _ in range(2):
        write_map(path, mapped(*bands, "abc", inputs, asked))
    assert asked == redone
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(file.read(), bands)


@pytest.mark.parametrize("flip", [1, -1])
def test_the_pixels_of_the_globe_add_up_to_the_earth(flip):
    grid = grid_of(720, 360, Affine(0.5, 0, -180, 0, -0.5 * flip, 90 * flip), "EPSG:4326")
    assert PixelAreas(grid).of(grid.whole).sum() == pytest.approx(EARTH, rel=1e-4)


def test_a_mercator_pixel_at_60_degrees_is_a_quarter_of_its_face_value():
    grid = grid_of(10, 10, origin(0, 8_399_738), "EPSG:3857")
    assert PixelAreas(grid).of(grid.whole) == pytest.approx(25.08, abs=0.02)


def test_polygons_are_whole_across_strips_and_give_the_map_back(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("imagery.map_reading.STRIP_PIXELS", 7 * 150)
    noise = ndimage.gaussian_filter(rng.normal(size=(200, 150)), 2)
    classes = np.digitize(noise, [0, 0.15]).astype(np.uint8)
    write_map(tmp_path / "map.tif", mapped(classes, 50 + 20 * classes, ["background", "b", "c"]))
    with open_map(tmp_path / "map.tif") as file:
        found, large = polygons_of(file), polygons_of(file, least_area=5000)
    assert len(found.shapes) == sum(ndimage.label(classes == n)[1] for n in (1, 2))
    assert set(shapely.get_type_id(found.shapes)) == {shapely.GeometryType.POLYGON}
    assert shapely.is_valid(found.shapes).all()
    painted = rasterize(zip(found.shapes, found.classes.tolist(), strict=True), classes.shape)
    np.testing.assert_array_equal(painted, classes)
    assert found.confidence == pytest.approx(0.5 + 0.2 * found.classes)
    assert found.area == pytest.approx(100 / 0.9996**2 * shapely.area(found.shapes), rel=1e-5)
    assert 0 < len(large.shapes) == (found.area >= 5000).sum() < len(found.shapes)


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp"])
def test_a_layer_in_degrees_has_true_areas_and_an_empty_one_replaces_it(tmp_path, suffix):
    mask, path = np.zeros((40, 40), np.uint8), tmp_path / f"change{suffix}"
    for value, count in ((255, 1), (0, 0)):
        mask[10:30, 5:15] = value
        source = geotiff(tmp_path / "m.tif", mask, Affine(0.01, 0, 10, 0, -0.01, 65), "EPSG:4326")
        with open_map(source) as file:
            write_polygons(path, {"m": polygons_of(file)})
        table = pyogrio.raw.read(path)
        assert len(table[2]) == count
        if count:
            fields, (shape,) = dict(zip(table[0]["fields"], table[3], strict=True)), table[2]
            area, _ = Geod(ellps="WGS84").geometry_area_perimeter(shapely.from_wkb(shape))
            assert shapely.from_wkb(shape).bounds == pytest.approx((10.05, 64.7, 10.15, 64.9))
            assert (fields["class"][0], fields["area_m2"][0]) == (
                "Changed",
                pytest.approx(abs(area), 1e-5),
            )


def test_geojson_is_cut_at_the_antimeridian(tmp_path):
    source = geotiff(
        tmp_path / "m.tif", np.ones((9, 9), np.uint8), origin(7e5, 5.7e6, 2000), "EPSG:32660"
    )
    with open_map(source) as file:
        write_polygons(tmp_path / "m.geojson", {"m": polygons_of(file)})
    shape = shapely.from_wkb(pyogrio.raw.read(tmp_path / "m.geojson")[2][0])
    assert (len(shape.geoms), shape.area < 0.1) == (2, True)


def test_points_fall_in_their_strata_and_evenly_by_true_area(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("imagery.map_reading.STRIP_PIXELS", 40 * 10)
    mask = np.zeros((90, 10), np.uint8)
    mask[:, 5:] = 1
    source = geotiff(tmp_path / "m.tif", mask, Affine(1, 0, 0, 0, -1, 90), "EPSG:4326")
    frame = Frame([source], lambda file, window: file.read(window)[0], 3)
    assert frame.areas == pytest.approx([EARTH / 144, EARTH / 144, 0], rel=1e-3)
    points = frame.draw([3000, 1000, 0], rng)
    assert [mask[p.row, p.column] for p in points] == [p.stratum for p in points]
    assert np.bincount([p.stratum for p in points]).tolist() == [3000, 1000]
    assert np.mean([p.row >= 60 for p in points]) == pytest.approx(0.5, abs=0.03)


def test_codes_beyond_a_byte_are_saved_as_they_are(tmp_path, rng):
    classes, confidence = rng.integers(0, [[[3]], [[101]]], (2, 200, 100), np.uint8)
    made = mapped(classes, confidence, legend=("urban", "forest", "water"))
    write_map(
        path := tmp_path / "m.tif", replace(made, spec=replace(made.spec, codes=(111, 255, 512)))
    )
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(file.read(1), np.array([111, 255, 512])[classes])
    with open_map(path) as file:
        found, bands = file.read(file.grid.whole)
    np.testing.assert_array_equal(found, np.where(confidence, classes, NODATA))
    np.testing.assert_array_equal(bands["confidence"], confidence)
