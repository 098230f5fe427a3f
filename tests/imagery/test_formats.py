import itertools
import json
from datetime import date

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.control import GroundControlPoint

from imagery.catalogue import date_in, new_pairs
from imagery.errors import ImageryError
from imagery.matching import match
from imagery.preparation import Baseline
from imagery.render import fit_stretches, render
from imagery.scene import open_scene
from tests.support.rasters import UTM, geotiff, ground, origin, picture


def read(*sources):
    with open_scene(match(sources)[0].dates) as scene:
        return scene, scene.read(), fit_stretches(scene, Baseline.of(scene.sample()))[0].bands


@pytest.mark.parametrize(("dtype", "fill"), [("uint16", 0), ("int16", -9999), ("float32", -3e38)])
def test_an_untagged_collar_is_nodata_and_does_not_bleed_when_resampled(tmp_path, rng, dtype, fill):
    values = ground(rng, 60).astype(dtype)
    first = geotiff(tmp_path / "a.tif", values)
    values[:, :, :20] = fill
    _, pixels, _ = read(first, geotiff(tmp_path / "b.tif", values, origin(x=500_005)))
    assert not pixels.valid[:, :20].any()
    assert pixels.valid[:, 21:].all()
    assert pixels.bands[..., pixels.valid].min() > 500


@pytest.mark.parametrize(("white", "is_collar"), [(np.s_[:, :20], True), (np.s_[:40, :20], False)])
def test_white_is_a_collar_in_two_corners_but_a_cloud_in_one(tmp_path, rng, white, is_collar):
    values = (ground(rng, 90) // 40).astype("uint8")
    values[:, *white] = 255
    valid = read(geotiff(tmp_path / "a.tif", values))[1].valid
    assert (valid[white].any(), valid[:, 20:].all()) == (not is_collar, True)


def test_one_band_at_nodata_is_not_blended_in_when_resampled(tmp_path, rng):
    values = ground(rng, 60).astype("int16")
    first = geotiff(tmp_path / "a.tif", values)
    values[1, 20:30, 20:30] = -9999
    _, pixels, _ = read(first, geotiff(tmp_path / "b.tif", values, origin(x=500_005), nodata=-9999))
    assert not pixels.valid[20:30, 21:30].any()
    assert pixels.valid[:19, 1:].all()
    assert pixels.bands[..., pixels.valid].min() > 500


def test_black_pixels_are_data_where_there_is_no_collar(tmp_path, rng):
    values = ground(rng, 60)
    values[:, 20:30, 20:30] = 0
    assert read(geotiff(tmp_path / "a.tif", values))[1].valid.all()


def test_one_band_at_a_nodata_that_no_sensor_gives_spoils_its_pixel(tmp_path, rng):
    values = ground(rng, 20).astype(np.int16)
    values[1, 5, 6] = -9999
    valid = read(geotiff(tmp_path / "a.tif", values, nodata=-9999))[1].valid
    assert np.argwhere(~valid).tolist() == [[5, 6]]


@pytest.mark.parametrize(
    ("product", "bands", "colours"),
    [
        ("LC08_L2SP_014032_20180615_SR", ["B2", "B3", "B4", "B5", "B10"], [2, 1, 0]),
        ("LE07_L1TP_014032_20010615", ["B1", "B2", "B3", "B4", "B5"], [2, 1, 0]),
        (
            "T31UDQ_20161130T104412",
            ["B01_60m", "B02_10m", "B03_10m", "B04_10m", "B8A_20m"],
            [3, 2, 1],
        ),
        ("field", ["Blue", "Green", "Red", "RedEdge", "NIR"], [2, 1, 0]),
    ],
)
def test_band_files_are_stacked_by_wavelength_on_the_finest_grid(tmp_path, product, bands, colours):
    for value, band in enumerate(bands, 1):
        metres = 20 if value == len(bands) else 10
        flat = np.full((400 // metres,) * 2, value, np.uint16)
        geotiff(tmp_path / f"{product}_{band}.TIF", flat, origin(metres=metres))
    geotiff(tmp_path / f"{product}_QA_PIXEL.TIF", np.ones((40, 40), np.uint16))
    _, pixels, shown = read(tmp_path)
    assert pixels.bands.shape == (1, 5, 40, 40)
    assert (pixels.bands[0, :, 9, 9].tolist(), shown) == ([1, 2, 3, 4, 5], colours)


def test_chips_that_are_named_like_bands_stay_chips(tmp_path):
    for number in (1, 2):
        geotiff(tmp_path / f"cell_B{number}.tif", np.ones((8, 8), np.uint8), origin(x=80 * number))
    assert [found.name for found in match([tmp_path])] == ["cell_B1", "cell_B2"]


def test_a_date_whose_named_bands_are_in_another_order_is_put_in_the_firsts(tmp_path, rng):
    values, names = ground(rng, 20), ("red", "green", "blue")
    for name, step in (("a", 1), ("b", -1)):
        with rasterio.open(geotiff(tmp_path / f"{name}.tif", values[::step]), "r+") as file:
            file.descriptions = names[::step]
    np.testing.assert_array_equal(*read(tmp_path / "a.tif", tmp_path / "b.tif")[1].bands)


def test_south_up_turned_and_control_point_dates_land_on_the_first_grid(tmp_path, rng):
    values = ground(rng, 60)
    first, turned = geotiff(tmp_path / "a.tif", values), np.rot90(values, axes=(1, 2))
    turn = origin() @ Affine(0, -1, 60, 1, 0, 0)
    points = [GroundControlPoint(y, x, *turn @ (x, y)) for x in (0, 60) for y in (0, 60)]
    profile = {"width": 60, "height": 60, "count": 3, "dtype": "uint16", "crs": UTM}
    with rasterio.open(tmp_path / "points.tif", "w", gcps=points, **profile) as file:
        file.write(turned)
    south_up = geotiff(tmp_path / "s.tif", values[:, ::-1], origin() @ Affine(1, 0, 0, 0, -1, 60))
    for other in (south_up, geotiff(tmp_path / "t.tif", turned, turn), tmp_path / "points.tif"):
        np.testing.assert_allclose(*read(first, other)[1].bands, atol=1)
    assert read(tmp_path / "points.tif")[0].grid.transform.almost_equals(origin(), 1e-4)


def test_a_world_file_takes_its_coordinate_system_from_the_prj(tmp_path):
    path = picture(tmp_path / "a.png", np.full((8, 8), 9, np.uint8))
    path.with_suffix(".pgw").write_text("10\n0\n0\n-10\n500005\n4999995\n")
    path.with_suffix(".prj").write_text(rasterio.CRS.from_string(UTM).to_wkt(version="WKT1_ESRI"))
    grid = read(path)[0].grid
    assert (grid.crs.to_epsg(), grid.transform) == (32633, origin())


def item(folder, rng, links="{}.tif"):
    values, assets = ground(rng, 40), {"thumbnail": {"href": "no.tif", "roles": ["thumbnail"]}}
    geotiff(folder / "no.tif", values)
    for colour, band in zip(("red", "green", "blue"), values, strict=True):
        geotiff(folder / f"{colour[0]}.tif", band)
        about = {"href": links.format(colour[0]), "type": "image/tiff; application=geotiff"}
        assets[colour[0]] = about | {"eo:bands": [{"name": colour[0], "common_name": colour}]}
    fields = {"type": "Feature", "stac_version": "1.0.0", "id": "../S2B_x", "assets": assets}
    moment = {"properties": {"datetime": "2021-06-01T10:00:00Z"}}
    (folder / "item.json").write_text(json.dumps(fields | moment))
    return values


def test_a_stac_item_gives_its_bands_and_date_from_a_file_a_folder_or_a_url(tmp_path, rng, served):
    values = item(tmp_path, rng)
    for source in (tmp_path / "item.json", tmp_path, f"{served}/item.json"):
        (found,), (_, pixels, shown) = match([source]), read(source)
        assert (found.name, found.dates[0].taken) == ("_S2B_x", date(2021, 6, 1))
        np.testing.assert_array_equal(pixels.bands[0, shown], values)


@pytest.mark.parametrize("link", ["/vsistdin/{}", "file:///{}.tif", "GTIFF_DIR:1:{}.tif"])
def test_a_fetched_item_cannot_name_a_file_on_this_machine(tmp_path, rng, served, link):
    item(tmp_path, rng, link)
    with pytest.raises(ImageryError, match="Use http"):
        match([f"{served}/item.json"])


def test_a_url_that_fails_is_named_without_its_signature(served):
    with pytest.raises(ImageryError, match=r"Cannot read http://.*/gone\.tif") as refusal:
        read(f"{served}/gone.tif?signature=secret")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("LC08_L1TP_014032_20180615_20180703_01_T1", "2018-06-15"),
        ("S2A_MSIL2A_20161130T104412_N0204", "2016-11-30"),
        ("scene20161130104412", "2016-11-30"),
        ("town 2021.06.01", "2021-06-01"),
        ("town_25-12-2021", "2021-12-25"),
        ("mosaic_2021_07", "2021-07-01"),
        ("ortho2019", "2019-01-01"),
        ("tile_0512_0256", None),
    ],
)
def test_a_date_is_read_from_a_name(text, day):
    assert date_in(text) == (day and date.fromisoformat(day))


def test_a_date_that_could_be_either_way_round_is_refused():
    with pytest.raises(ImageryError, match="either 01 or 02 could be the month"):
        date_in("town_01-02-2024")


def test_each_scene_is_paired_with_the_latest_earlier_ones_of_its_ground(tmp_path, caplog):
    places = {"2019": 0, "2020/west": 0, "2020/east": 390, "2020/far": 9000, "x_2021": 200}
    for name, east in places.items():
        geotiff(tmp_path / f"{name}.tif", np.ones((40, 40), np.uint8), origin(x=500_000 + east))
    pairs = {tuple(path.stem for path in found.paths) for found in new_pairs([tmp_path])}
    assert pairs == {("2019", "west"), ("west", "x_2021"), ("east", "x_2021")}
    assert "far.tif overlaps no scene" in caplog.text


def test_scenes_of_one_name_are_all_kept_and_a_position_is_not_their_year(tmp_path):
    for east, day, band in itertools.product((0, 9000), ("2020-05-01", "2021-05-01"), ("B2", "B3")):
        path = tmp_path / str(east) / day / f"tile_2008_{band}.tif"
        geotiff(path, np.ones((8, 8), np.uint8), origin(x=500_000 + east))
    names = [found.name for found in new_pairs([tmp_path])]
    assert names == ["2020-05-01--2021-05-01", "2020-05-01--2021-05-01.2"]


def test_real_landsat_and_sentinel_band_files(real_data):
    pairs = new_pairs([real_data / "imagery" / "landsat8_new_york"])
    assert len(pairs) == 3
    with open_scene(pairs[-1].dates) as scene:
        assert (scene.layout.bands, 0.55 < scene.read().valid.mean() < 0.72) == (4, True)
    oscd = real_data / "imagery" / "oscd"
    _, pixels, shown = read(oscd / "bercy_13_bands" / "A", oscd / "bercy_13_bands" / "B")
    _, four, _ = read(*(oscd / "val" / each / "bercy.tif" for each in "AB"))
    np.testing.assert_array_equal(pixels.bands[:, shown], four.bands[:, :3])


def test_a_band_of_small_class_numbers_is_not_shown_as_black(tmp_path):
    classes = np.repeat(np.uint8([1, 2, 3]), 1200).reshape(60, 60)
    with open_scene([geotiff(tmp_path / "a.tif", classes)]) as scene:
        (stretch,) = fit_stretches(scene, Baseline.of(scene.sample()))
        assert np.ptp(render(scene.read(), 0, stretch)) > 200
