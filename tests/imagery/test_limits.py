"""Small files that declare huge pictures."""

import io

import pytest
import rasterio
from PIL import Image

from imagery import photos
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.masks import open_mask, read_mask


def empty_tiff(path, side, block):
    layout = {"tiled": True, "blockxsize": block, "blockysize": block, "compress": "deflate"}
    rasterio.open(
        path, "w", "GTiff", side, side, 1, dtype="uint8", sparse_ok=True, **layout
    ).close()
    assert path.stat().st_size < 2**20
    return path


def test_a_huge_raster_is_read_in_windows_but_never_whole(tmp_path):
    path = empty_tiff(tmp_path / "huge.tif", 200_000, 1024)
    with open_mask(path) as mask:
        assert mask.read(Window(199_000, 0, 8, 8)).shape == (8, 8)
    with pytest.raises(ImageryError, match="200000 x 200000 pixels at once"):
        read_mask(path)


def test_a_raster_of_huge_blocks_is_not_opened(tmp_path):
    path = empty_tiff(tmp_path / "blocks.tif", 100_000, 32768)
    with pytest.raises(ImageryError, match="tiled GeoTIFF"), open_mask(path):
        pass


def test_a_photo_past_the_limit_is_refused_unless_it_can_be_decoded_small(tmp_path, monkeypatch):
    monkeypatch.setattr(photos, "SIDE", 16)
    monkeypatch.setattr(photos, "MAX_PIXELS", 100 * 100)

    def copy(kind):
        Image.new("RGB", (400, 400)).save(file := io.BytesIO(), kind)
        photos.save_copy(file, "north", tmp_path / "copy.png")

    copy("JPEG")
    assert Image.open(tmp_path / "copy.png").size == (16, 16)
    with pytest.raises(ImageryError, match="over 10,000 pixels"):
        copy("PNG")
