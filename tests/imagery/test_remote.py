import numpy as np
import pytest

from imagery.errors import ImageryError
from imagery.raster import open_raster
from tests.support.rasters import picture


def test_a_file_that_a_server_once_refused_is_read_when_it_is_back(served, tmp_path):
    with pytest.raises(ImageryError, match="Cannot read"), open_raster(f"{served}/late.tif"):
        pass
    picture(tmp_path / "late.tif", np.zeros((4, 6), np.uint8))
    with open_raster(f"{served}/late.tif") as raster:
        assert raster.grid.width == 6
