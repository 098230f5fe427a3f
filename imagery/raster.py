"""One raster file, read on its own grid or on another's."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT

from imagery.errors import ImageryError
from imagery.grid import Grid, Window

GDAL_OPTIONS = {
    # Listing the folder at each open makes a folder of chips quadratic.
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
    # Otherwise the missing part of a cut-off JPEG or PNG is read as blank pixels.
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    "GDAL_CACHEMAX": 256 * 2**20,
}

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class Raster:
    """An open file. `indexes` are its data bands, counted from 1: all but an alpha band."""

    def __init__(self, path: Path, source: Any, view: Any) -> None:
        self.path = path
        self.driver: str = source.driver
        self.dtype: str = source.dtypes[0]
        self.nodata: float | None = source.nodata
        self.grid = _grid_of(view)
        roles = source.colorinterp
        self.indexes = [i for i, role in enumerate(roles, 1) if role != ColorInterp.alpha]
        self.band_names = [
            (source.descriptions[i - 1] or roles[i - 1].name).lower() for i in self.indexes
        ]
        self.palette: NDArray[np.uint8] | None = None
        if roles[0] == ColorInterp.palette:
            self.palette = np.array(list(source.colormap(1).values()), np.uint8)[:, :3]
        self.is_warped = view is not source
        self._view = view
        self._alpha = view.count if view.colorinterp[-1] == ColorInterp.alpha else None
        self._is_masked = self._alpha or view.mask_flag_enums[0] != [MaskFlags.all_valid]

    def read(self, window: Window, step: int = 1) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Every `step`th pixel as (bands, height, width), and which of them hold data."""
        shape = (max(1, window.height // step), max(1, window.width // step))
        part = {"window": rasterio.windows.Window(*window), "out_shape": shape}
        with _unreadable(self.path):
            bands = self._view.read(self.indexes, **part)
            if self._alpha:
                valid = self._view.read(self._alpha, **part) > 0
            elif self._is_masked:
                valid = self._view.read_masks(self.indexes, **part).any(axis=0)
            else:
                valid = np.ones(shape, bool)
        if bands.dtype.kind == "f":
            valid &= np.isfinite(bands).all(axis=0)
        return bands, valid


@contextmanager
def open_raster(path: Path, onto: Raster | None = None, *, smooth: bool = True) -> Iterator[Raster]:
    """Open `path`, resampled on to the grid of `onto` where the two differ."""
    if not path.is_file():
        raise ImageryError(f"{path} does not exist. Check the path, or put the file back.")
    with rasterio.Env(**GDAL_OPTIONS), ExitStack() as stack:
        with _unreadable(path):
            source = view = stack.enter_context(rasterio.open(path.absolute()))
        if not source.count:
            raise ImageryError(f"{path} holds no bands. Save the layer you want as a GeoTIFF.")
        if onto is not None and _needs_warping(path, _grid_of(source), onto):
            smooth = smooth and source.colorinterp[0] != ColorInterp.palette
            warped = WarpedVRT(
                source,
                crs=onto.grid.crs,
                transform=onto.grid.transform,
                width=onto.grid.width,
                height=onto.grid.height,
                resampling=Resampling.bilinear if smooth else Resampling.nearest,
                add_alpha=ColorInterp.alpha not in source.colorinterp,
                **({"src_nodata": None} if not smooth and source.nodata == 0 else {}),
            )
            view = stack.enter_context(warped)
        yield Raster(path, source, view)


def _grid_of(dataset: Any) -> Grid:
    return Grid(dataset.width, dataset.height, dataset.transform, dataset.crs or None)


def _needs_warping(path: Path, grid: Grid, onto: Raster) -> bool:
    if grid == onto.grid:
        return False
    here, there = grid.footprint(), onto.grid.footprint()
    if here and there:
        if not here.overlaps(there):
            raise ImageryError(
                f"{path} does not overlap {onto.path}: it covers {here}, not {there}. "
                "Check that both show the same place."
            )
        return True
    if grid.whole != onto.grid.whole:
        raise ImageryError(
            f"{path} is {grid.width} x {grid.height} pixels but {onto.path} is "
            f"{onto.grid.width} x {onto.grid.height}. Give them one size, or georeference both."
        )
    if not (grid.is_plain or onto.grid.is_plain or grid.transform == onto.grid.transform):
        raise ImageryError(
            f"{path} and {onto.path} lie on different grids, and one has no coordinate system. "
            "Assign one, for example with `rio edit-info --crs`."
        )
    return False


@contextmanager
def _unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        raise ImageryError(
            f"{path} is damaged or is not an image ({error.__cause__ or error}). "
            "Copy it again, or save it as GeoTIFF, PNG or JPEG."
        ) from error
