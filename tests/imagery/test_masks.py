import numpy as np
import pytest
from PIL import Image

from imagery.errors import ImageryError
from imagery.masks import NODATA, open_mask, read_mask
from imagery.raster import open_raster
from tests.support.rasters import geotiff, origin, picture

MASK = np.zeros((32, 48), np.uint8)
MASK[8:24, 16:40] = 1


def paletted(path, indexes, colours):
    image = Image.fromarray(indexes).convert("P")
    image.putpalette(colours)
    image.save(path)
    return path


def transparent(path):
    return picture(path, np.dstack([np.full((*MASK.shape, 3), 255, np.uint8), MASK * 255]))


SPELLINGS = {
    "0 and 1": lambda d: picture(d / "m.png", MASK),
    "0 and 255": lambda d: picture(d / "m.png", MASK * 255),
    "one bit": lambda d: picture(d / "m.png", MASK > 0),
    "JPEG": lambda d: picture(d / "m.JPG", MASK * 255),
    "grey as RGB": lambda d: picture(d / "m.png", np.dstack([MASK * 255] * 3)),
    "dark red": lambda d: picture(d / "m.png", np.dstack([MASK * 128, MASK * 0, MASK * 0])),
    "colour palette": lambda d: paletted(d / "m.png", MASK, [255, 255, 255, 255, 0, 0]),
    "white first in the palette": lambda d: paletted(d / "m.png", 1 - MASK, [255] * 3 + [0] * 3),
    "transparent backdrop": lambda d: transparent(d / "m.png"),
    "float": lambda d: geotiff(d / "m.tif", MASK.astype(np.float32)),
    "background tagged as nodata": lambda d: geotiff(d / "m.tif", MASK, nodata=0),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_mask(tmp_path, spelling):
    np.testing.assert_array_equal(read_mask(SPELLINGS[spelling](tmp_path)), MASK)


@pytest.mark.parametrize(
    ("on", "unknown", "tag"), [(255, 128, None), (1, 255, 255), (1, 9, 9), (1, np.nan, None)]
)
def test_unlabelled_pixels_are_nodata(tmp_path, on, unknown, tag):
    values = MASK * np.float32(on)
    values[:4] = unknown
    mask = read_mask(geotiff(tmp_path / "m.tif", values, nodata=tag))
    assert (mask[:4] == NODATA).all()
    np.testing.assert_array_equal(mask[4:], MASK[4:])


@pytest.mark.parametrize(("stray", "named"), [(7, "0, 1, 7"), (255, "0, 1, 255")])
def test_values_that_cannot_be_placed_are_named(tmp_path, stray, named):
    values = MASK.copy()
    values[0] = stray
    with pytest.raises(ImageryError, match=named):
        read_mask(picture(tmp_path / "m.png", values))


def test_a_photograph_is_not_a_mask(tmp_path, rng):
    for name in ("m.png", "m.jpg"):
        with pytest.raises(ImageryError, match="not a mask"):
            read_mask(picture(tmp_path / name, rng.integers(0, 255, (32, 32, 3), np.uint8)))


@pytest.mark.parametrize("tag", [None, 0])
def test_ground_that_a_mask_does_not_cover_is_nodata(tmp_path, tag):
    image = geotiff(tmp_path / "image.tif", np.ones((32, 96), np.uint8))
    path = geotiff(tmp_path / "m.tif", MASK, origin(x=500_480), nodata=tag)
    with open_raster(image) as raster, open_mask(path, raster) as file:
        mask = file.read()
    assert (mask[:, :48] == NODATA).all()
    np.testing.assert_array_equal(mask[:, 48:], MASK)


def test_real_jpeg_masks_match_their_cleaned_copies(real_data):
    folder = real_data / "imagery" / "cdd"
    originals = sorted((folder / "original_jpeg_masks").iterdir())
    assert originals
    for path in originals:
        cleaned = read_mask(folder / "test" / "label" / f"{path.stem}.png")
        assert (read_mask(path) != cleaned).mean() < 1e-4


def test_the_real_partial_mask_has_its_published_counts(real_data):
    mask = read_mask(next((real_data / "imagery" / "landsat_taizhou" / "label").iterdir()))
    assert ((mask == 1).sum(), (mask == 0).sum()) == (4227, 17163)
