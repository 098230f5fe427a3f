import numpy as np
import pytest
from PIL import ExifTags, Image

from imagery import pictures
from imagery.errors import ImageryError
from imagery.pictures import Pictures
from tests.support.rasters import picture

GREY = np.arange(0, 240, 10, np.uint8).reshape(4, 6)


@pytest.mark.parametrize(
    "pixels", [GREY, GREY.astype(np.uint16) * 257, np.dstack([GREY] * 3 + [GREY * 0 + 255])]
)
def test_any_depth_and_mode_is_read_as_8_bit_colour(tmp_path, pixels):
    read = Pictures([picture(tmp_path / "a.png", pixels)]).read()
    np.testing.assert_array_equal(read.bands, [[GREY] * 3])


def test_a_photo_is_turned_upright_as_a_browser_does(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(GREY).save(tmp_path / "a.png", exif=exif)
    np.testing.assert_array_equal(
        Pictures([tmp_path / "a.png"]).dates[0][..., 0], np.rot90(GREY, -1)
    )


def test_a_second_date_may_differ_in_size_but_not_in_shape(tmp_path):
    first = picture(tmp_path / "a.png", GREY)
    finer = picture(tmp_path / "b.png", GREY.repeat(2, 0).repeat(2, 1))
    assert Pictures([first, finer]).read().bands.shape == (2, 3, 4, 6)
    with pytest.raises(ImageryError, match="6 x 4 and 4 x 6"):
        Pictures([first, picture(tmp_path / "c.png", GREY.T)])


def test_a_picture_past_the_limit_or_cut_short_is_refused(tmp_path, monkeypatch, rng):
    path = picture(tmp_path / "a.png", rng.integers(0, 255, (64, 64), np.uint8))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ImageryError, match="damaged"):
        Pictures([path])
    monkeypatch.setattr(pictures, "MAX_PIXELS", 4000)
    with pytest.raises(ImageryError, match="over 4,000 pixels"):
        Pictures([path])
