"""What a raster file means but does not tell GDAL: where it lies, and its fill value."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import CRSError
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from imagery.errors import ImageryError
from imagery.grid import Grid

CORNER = 4  # Pixels a side.
FILLS = (0, -999, -9999, -32767, -32768, 32767, 65535)
HUGE = 1e30
# A cloud or a roof can be white too, so that takes two corners, and larger ones.
WHITE, WHITE_CORNER = 255.0, 16


def own_grid(source: Any) -> Grid:
    """A file that is placed by control points or RPCs gets the north-up grid that covers it."""
    crs = source.crs or unstated_crs(source)
    if crs and source.transform.is_identity and (source.gcps[0] or source.rpcs):
        with WarpedVRT(source, src_crs=crs, crs=crs) as upright:
            return Grid(upright.width, upright.height, upright.transform, crs)
    return Grid(source.width, source.height, source.transform, crs or None)


def unstated_crs(source: Any) -> CRS | None:
    """That of its control points, or of the .prj file that goes with a world file."""
    if source.transform.is_identity:
        return source.gcps[1] or (CRS.from_epsg(4326) if source.rpcs else None)
    for path in (Path(source.name).with_suffix(suffix) for suffix in (".prj", ".PRJ")):
        if path.is_file():
            try:
                return CRS.from_user_input(path.read_text("utf-8-sig").strip())
            except (CRSError, UnicodeError) as error:
                raise ImageryError(
                    f"{path} does not name a coordinate system. Correct it or remove it."
                ) from error
    return None


def untagged_fill(source: Any) -> float | None:
    """A usual fill value that all bands hold throughout a corner, as any collar does."""
    is_tagged = source.mask_flag_enums[0] != [MaskFlags.all_valid]
    is_picture = source.dtypes[0] == "uint8" and source.transform.is_identity and not source.gcps[0]
    is_indexed = source.colorinterp[0] == ColorInterp.palette
    if is_tagged or is_picture or is_indexed or min(source.shape) < 2 * CORNER:
        return None
    for value in _corner_values(source, CORNER):
        if value in FILLS or HUGE < abs(value) < np.inf:
            return value
    may_be_white = source.dtypes[0] == "uint8" and min(source.shape) >= 4 * WHITE_CORNER
    is_white = may_be_white and list(_corner_values(source, WHITE_CORNER)).count(WHITE) > 1
    return WHITE if is_white else None


def _corner_values(source: Any, side: int) -> Iterator[float]:
    """Of the corners that hold only one."""
    for top in (0, source.height - side):
        for left in (0, source.width - side):
            values = np.unique(source.read(window=Window(left, top, side, side)))
            if len(values) == 1:
                yield float(values[0])
