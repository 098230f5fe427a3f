"""Intake by place: polygons, areas of interest, and scenes that are paired by date."""

import numpy as np
import pytest
import shapely
from sqlalchemy import select

from campaign.schema import Label, Scene, Tile
from imagery.errors import ImageryError
from imagery.masks import NODATA
from imagery.projection import reproject
from sync.errors import SyncError
from sync.intake import add
from sync.tiles import open_source
from tests.support.bench import new_loop
from tests.support.rasters import UTM, box_of, geotiff, ground, layer


@pytest.fixture
def loop(tmp_path):
    return new_loop(tmp_path / "campaign", imagery={"tile_size": 64})


@pytest.fixture
def pair(tmp_path, rng):
    values = ground(rng, 256)
    return [geotiff(tmp_path / "scenes" / f"{year}.tif", values + year) for year in (2020, 2021)]


def labels(loop):
    whole = np.full((256, 256), NODATA)
    with loop.campaign.session() as session:
        for label in session.scalars(select(Label)):
            tile = label.entry.tile
            whole[tile.top : tile.top + 64, tile.left : tile.left + 64] = label.value
    return whole


@pytest.mark.parametrize(
    ("name", "crs"), [("a.geojson", "EPSG:4326"), ("a.gpkg", "EPSG:3857"), ("a.shp", "EPSG:32632")]
)
def test_polygons_in_any_system_label_only_the_tiles_that_they_touch(
    loop, pair, tmp_path, name, crs
):
    shape = shapely.transform(box_of(50, 10, 80, 30), lambda points: reproject(points, UTM, crs))
    assert add(loop, pair, labels=layer(tmp_path / name, [shape], crs)).labels == 2
    expected = np.full((256, 256), NODATA)
    expected[:64, :128], expected[10:30, 50:80] = 0, 1
    np.testing.assert_array_equal(labels(loop), expected)


def test_polygons_of_the_background_say_where_someone_looked(loop, pair, tmp_path):
    shapes = [box_of(50, 10, 80, 30), box_of(0, 0, 200, 40)]
    add(loop, pair, labels=layer(tmp_path / "a.gpkg", shapes, Class=["building", "No_Change"]))
    expected = np.full((256, 256), NODATA)
    expected[:40, :200], expected[10:30, 50:80] = 0, 1
    np.testing.assert_array_equal(labels(loop), expected)


@pytest.mark.parametrize(
    ("name", "shape", "crs", "cause"),
    [
        ("a.gpkg", shapely.Point(500_100, 4_999_900), UTM, "points or lines"),
        ("a.shp", box_of(0, 0, 9, 9), None, "no coordinate system"),
        ("a.geojson", box_of(0, 0, 9, 9), None, "do not fit its coordinate system"),
        ("a.gpkg", box_of(900, 0, 909, 9), UTM, "labels none of the imagery"),
    ],
)
def test_polygons_that_cannot_be_placed_are_refused(loop, pair, tmp_path, name, shape, crs, cause):
    with pytest.raises((ImageryError, SyncError), match=cause):
        add(loop, pair, gold=layer(tmp_path / name, [shape], crs))
    assert add(loop, pair).tiles == 16


def test_classes_that_may_not_all_be_change_are_refused_and_doubt_is_unlabelled(
    loop, pair, tmp_path
):
    shapes = [box_of(0, 0, 9, 9), box_of(20, 20, 30, 30)]
    with pytest.raises(ImageryError, match="values built, same in its field label"):
        add(loop, pair, labels=layer(tmp_path / "a.gpkg", shapes, label=["built", "same"]))
    add(loop, pair, labels=layer(tmp_path / "b.gpkg", shapes, label=["built", "Unsure"]))
    assert labels(loop)[[5, 15, 25], [5, 15, 25]].tolist() == [1, 0, NODATA]


def test_an_area_of_interest_limits_the_tiles_and_can_be_widened(loop, pair, tmp_path):
    def within(*box):
        return add(loop, pair, aoi=layer(tmp_path / f"{box}.gpkg", [box_of(*box)])).tiles

    with pytest.raises(ImageryError, match=r"no pixel with data .* inside"):
        within(900, 0, 999, 64)
    assert [within(0, 0, 128, 60), within(0, 0, 128, 60), within(100, 0, 192, 64)] == [2, 0, 1]
    with (
        loop.campaign.session() as session,
        open_source(loop, session.scalar(select(Scene))) as scene,
    ):
        assert scene.aoi.inside(scene.grid.whole).sum() == 100 * 60 + 92 * 64
    assert (add(loop, pair).tiles, within(0, 0, 300, 300)) == (0, 13)
    with loop.campaign.session() as session:
        assert len({(tile.left, tile.top) for tile in session.scalars(select(Tile))}) == 16


def test_a_new_dated_scene_makes_a_new_pair_from_the_folder_or_alone(loop, pair, tmp_path, rng):
    assert list(add(loop, [pair[0].parent]).shifts) == ["2020-01-01--2021-01-01"]
    geotiff(pair[0].with_name("2022.tif"), ground(rng, 256))
    assert list(add(loop, [pair[0].parent]).shifts) == ["2021-01-01--2022-01-01"]
    alone = geotiff(tmp_path / "2023-05-04.tif", ground(rng, 256))
    assert list(add(loop, [alone]).shifts) == ["2022-01-01--2023-05-04"]
    assert add(loop, [pair[0].parent]).scenes == 0


def test_the_measured_shift_is_kept_so_that_every_reader_sees_the_dates_aligned(
    loop, tmp_path, rng
):
    values = ground(rng, 256)
    dates = [geotiff(tmp_path / f"{n}.tif", np.roll(values, n, axis=2)) for n in (0, 6)]
    assert add(loop, dates).shifts["0"].right == pytest.approx(6, abs=0.03)
    with (
        loop.campaign.session() as session,
        open_source(loop, session.scalar(select(Scene))) as scene,
    ):
        pixels = scene.read()
    np.testing.assert_allclose(*pixels.bands[..., pixels.valid], atol=12)
