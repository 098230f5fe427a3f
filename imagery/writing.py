"""Rasters out: GeoTIFF, or PNG for ordinary pictures."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from PIL import Image

from imagery.errors import ImageryError
from imagery.grid import Grid
from imagery.masks import NODATA, Mask

Strip = tuple[NDArray[Any], NDArray[np.bool_]]
"""Whole rows as (bands, rows, width), and which of their pixels hold data."""


def suffix_for(grid: Grid, strip: Strip) -> str:
    """PNG where that loses nothing, otherwise GeoTIFF."""
    bands, valid = strip
    is_picture = grid.is_plain and bands.dtype == np.uint8 and len(bands) in (1, 3)
    return ".png" if is_picture and valid.all() else ".tif"


def mask_strip(mask: Mask, classes: int) -> Strip:
    """A mask as it is saved: class numbers, but two as 0 and 255, so that any viewer shows them."""
    values = (mask == 1) * np.uint8(255) if classes == 2 else mask
    return values[None], mask != NODATA


def write_raster(path: Path, grid: Grid, strips: Iterable[Strip]) -> None:
    """Write the strips from top to bottom. The file appears whole or not at all."""
    writers = {".png": _write_png, ".tif": _write_geotiff, ".tiff": _write_geotiff}
    if path.suffix.lower() not in writers:
        raise ImageryError(f"Cannot write {path}. Give it the ending .tif or .png.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        writers[path.suffix.lower()](partial, grid, strips)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write_png(path: Path, grid: Grid, strips: Iterable[Strip]) -> None:
    bands = np.concatenate([bands for bands, _ in strips], axis=1)
    picture = bands[0] if len(bands) == 1 else np.moveaxis(bands, 0, -1)
    Image.fromarray(picture).save(path, "PNG", compress_level=1)


def _write_geotiff(path: Path, grid: Grid, strips: Iterable[Strip]) -> None:
    rest = iter(strips)
    first = next(rest)
    profile = {
        "driver": "GTiff",
        "width": grid.width,
        "height": grid.height,
        "count": len(first[0]),
        "dtype": first[0].dtype,
        "compress": "deflate",
        "zlevel": 1,
        "bigtiff": "if_safer",
        # Left to itself, GDAL calls the fourth 8-bit band transparency.
        "photometric": "rgb" if len(first[0]) == 3 else "minisblack",
    }
    if not grid.is_plain:
        profile |= {"crs": grid.crs, "transform": grid.transform}
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "w", **profile) as file:
        top = 0
        for bands, valid in chain([first], rest):
            window = rasterio.windows.Window(0, top, grid.width, len(valid))
            file.write(bands, window=window)
            file.write_mask(valid, window=window)
            top += len(valid)
