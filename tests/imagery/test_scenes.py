import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from imagery.errors import ImageryError
from imagery.grid import Footprint, Grid, Window
from imagery.matching import masks_for, match, parent_scene
from imagery.outlines import Ground
from imagery.preparation import Baseline
from imagery.render import fit_stretches, render
from imagery.scene import open_scene
from imagery.writing import write_raster
from tests.support.rasters import chips, geotiff, origin, pair, picture


@given(st.integers(1, 900), st.integers(1, 900), st.integers(64, 512))
def test_tiles_cover_a_grid_once_and_leave_no_slivers(width, height, size):
    covered = np.zeros((height, width), int)
    for tile in Grid(width, height, Affine.identity(), None).tiles(size):
        covered[tile.top : tile.top + tile.height, tile.left : tile.left + tile.width] += 1
        assert min(width, 0.7 * size) <= tile.width <= 1.5 * size
    assert (covered == 1).all()


def test_footprints_overlap_across_the_antimeridian():
    assert Footprint(179, 0, 181, 1).overlaps(Footprint(-179.5, 0, -179, 1))
    assert not Footprint(179, 0, 181, 1).overlaps(Footprint(-178, 0, -177, 1))
    ground = Ground([[[179, 0], [181, 0], [181, 1], [179, 1]]])
    assert ground.overlaps([[-179.5, 0.5], [-178, 0.5], [-178, 2], [-179.5, 2]])
    assert not ground.overlaps([[-179.5, 2], [-178, 0.5], [-177, 1], [-179, 3]])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_shifted_date_lands_on_the_first_dates_grid(tmp_path, rng, dtype):
    ground = rng.integers(1, 250, (4, 40, 60)).astype(dtype)
    plain = {"photometric": "minisblack"}
    before = geotiff(tmp_path / "a.tif", ground[..., :50], **plain)
    after = geotiff(tmp_path / "b.tif", ground[..., 10:], origin(x=500_100), **plain)
    with open_scene([before, after]) as scene:
        pixels = scene.read()
    assert not pixels.valid[:, :10].any()
    assert pixels.valid[:, 10:].all()
    np.testing.assert_array_equal(pixels.bands[1, ..., 10:], ground[..., 10:50])


def test_dates_of_different_places_are_refused_with_both_places(tmp_path):
    before = geotiff(tmp_path / "a.tif", np.ones((8, 8), np.uint8))
    after = geotiff(tmp_path / "b.tif", np.ones((8, 8), np.uint8), origin(x=700_000))
    with pytest.raises(ImageryError, match=r"does not overlap.*17\.54E.*15\.00E"):
        open_scene([before, after]).__enter__()


@pytest.mark.parametrize(("shape", "cause"), [((9, 8, 3), "8 x 9 pixels"), ((8, 8), "1 bands")])
def test_dates_that_do_not_match_are_refused(tmp_path, shape, cause):
    before = picture(tmp_path / "a.png", np.ones((8, 8, 3), np.uint8))
    after = picture(tmp_path / "b.png", np.ones(shape, np.uint8))
    with pytest.raises(ImageryError, match=cause):
        open_scene([before, after]).__enter__()


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, rng, name):
    path = picture(tmp_path / name, pair(rng)[0])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ImageryError, match=f"{name} is damaged"), open_scene([path]) as scene:
        scene.read()


def test_folders_match_by_stem_whatever_the_case_and_format(tmp_path, rng):
    pixels = pair(rng)[0]
    picture(tmp_path / "A" / "Paris.PNG", pixels)
    picture(tmp_path / "B" / "paris.jpg", pixels)
    for clutter in ("Thumbs.db", "._Paris.PNG", "Paris.PNG.aux.xml"):
        (tmp_path / "A" / clutter).write_text("not an image")
    (found,) = match([tmp_path / "A", tmp_path / "B"])
    assert [path.name for path in found.paths] == ["Paris.PNG", "paris.jpg"]


def test_a_file_without_a_partner_is_named(tmp_path):
    before, after, _ = chips(tmp_path, 3)
    (after / "chip1.png").unlink()
    with pytest.raises(ImageryError, match=r"chip1\.png has no file of the same name"):
        match([before, after])


def test_masks_may_cover_some_images_but_not_none(tmp_path):
    before, after, masks = chips(tmp_path, 2)
    (masks / "chip0.png").unlink()
    assert list(masks_for(match([before, after]), masks)) == ["chip1"]
    (masks / "chip1.png").rename(masks / "other.png")
    with pytest.raises(ImageryError, match="No mask"):
        masks_for(match([before, after]), masks)


@pytest.mark.parametrize(
    ("name", "scene"), [("s418_0256_0512", "s418"), ("a_b-r1-c2", "a_b"), ("train_00012", None)]
)
def test_a_chips_scene_is_read_from_its_name(name, scene):
    assert parent_scene(name) == scene


def rendered(path, window=None):
    with open_scene([path]) as scene:
        return render(scene.read(window), 0, fit_stretches(scene, Baseline.of(scene.sample()))[0])


def test_an_ordinary_picture_is_shown_as_it_is(tmp_path, rng):
    pixels = pair(rng)[0]
    np.testing.assert_array_equal(rendered(picture(tmp_path / "a.png", pixels)), pixels)


def test_deep_imagery_is_stretched_once_for_the_scene_with_its_named_bands(tmp_path):
    ramp = np.tile(np.linspace(1000, 3000, 100).astype(np.uint16), (20, 1))
    path = geotiff(tmp_path / "a.tif", np.stack([ramp[:, ::-1], ramp, ramp, ramp]), nodata=0)
    with rasterio.open(path, "r+") as file:
        file.descriptions = ("Blue", "Green", "Red", "NIR")
    whole = rendered(path)
    assert whole[0, 0].tolist() == [0, 0, 255]
    assert whole[0, -1].tolist() == [255, 255, 0]
    np.testing.assert_array_equal(rendered(path, Window(0, 0, 20, 20)), whole[:, :20])


def test_a_written_geotiff_keeps_its_place_its_bands_and_its_gaps(tmp_path, rng):
    grid = Grid(30, 20, origin(), rasterio.CRS.from_epsg(32633))
    bands, valid = rng.integers(0, 255, (4, 20, 30), np.uint8), rng.random((20, 30)) > 0.2
    write_raster(tmp_path / "a.tif", grid, [(bands[:, :8], valid[:8]), (bands[:, 8:], valid[8:])])
    with open_scene([tmp_path / "a.tif"]) as scene:
        assert scene.grid == grid
        np.testing.assert_array_equal(scene.read().bands[0], bands)
        np.testing.assert_array_equal(scene.read().valid, valid)
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]
