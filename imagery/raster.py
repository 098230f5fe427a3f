"""One raster file, read on its own grid or on another's."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT

from imagery.acquisition import Address, Fill, is_path, shown
from imagery.errors import ImageryError
from imagery.grid import Grid, Window
from imagery.unstated import own_grid, unstated_crs, untagged_fill

GDAL_OPTIONS = {
    # Listing the folder at each open makes a folder of chips quadratic.
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
    # Otherwise the missing part of a cut-off JPEG or PNG is read as blank pixels.
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    "GDAL_CACHEMAX": 128 * 2**20,
    "GDAL_HTTP_CONNECTTIMEOUT": "15",
    "GDAL_HTTP_TIMEOUT": "120",
    "GDAL_HTTP_MAX_RETRY": "3",
    "GDAL_HTTP_RETRY_DELAY": "1",
}
# Of one read, and of one of the blocks that a file is stored in.
MOST_PIXELS, MOST_BYTES = 16384 * 16384, 2 * 2**30
CLASS_BAND = "class"  # The first band of a map, and the only one that is read as a mask.

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class Placed(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def grid(self) -> Grid: ...


class Raster:
    """An open file. `indexes` are its data bands, counted from 1: all but an alpha band."""

    def __init__(self, name: str, source: Any, view: Any, grid: Grid, fill: float | None) -> None:
        self.name, self.grid, self.fill = name, grid, fill
        self.driver: str = source.driver
        self.dtype: str = source.dtypes[0]
        self.nodata: float | None = source.nodata
        roles = source.colorinterp
        self.indexes = [i for i, role in enumerate(roles, 1) if role != ColorInterp.alpha]
        self.band_names = [
            (source.descriptions[i - 1] or roles[i - 1].name).lower() for i in self.indexes
        ]
        self.palette: NDArray[np.uint8] | None = None
        if roles[0] == ColorInterp.palette:
            self.palette = np.array(list(source.colormap(1).values()), np.uint8)[:, :3]
        self.is_in_rows: bool = source.block_shapes[0][1] >= source.width
        self.is_warped = view is not source
        self._source, self._view = source, view
        self._alpha = view.count if view.colorinterp[-1] == ColorInterp.alpha else None
        self._is_masked = view.mask_flag_enums[0] not in ([MaskFlags.all_valid], [MaskFlags.nodata])

    @property
    def tags(self) -> dict[str, str]:
        return {**self._source.tags(), **self._source.tags(ns="IMAGERY")}

    @property
    def stamps(self) -> list[object]:
        """The size and time of each file behind it. One on a server is trusted for the day."""
        found = (Path(file).stat() if is_path(file) else None for file in self._source.files)
        return [(s.st_size, s.st_mtime_ns) if s else datetime.now(UTC).date() for s in found]

    def read(self, window: Window) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Pixels as (bands, height, width), and which of them hold data."""
        _check_size(self.name, self._source, window.height, window.width)
        part = rasterio.windows.Window(*window)
        with _unreadable(self.name):
            bands = self._view.read(self.indexes, window=part)
            if self._alpha:
                valid = self._view.read(self._alpha, window=part) > 0
            elif self._is_masked:
                valid = self._view.read_masks(1, window=part) > 0
            else:
                valid = np.ones(bands.shape[1:], bool)
        missing = self.nodata if self.fill is None else self.fill
        if missing is not None and _spoils_a_pixel(missing, self.dtype):
            valid &= (bands != missing).all(axis=0)
        elif missing is not None and not self.is_warped:
            valid &= (bands != missing).any(axis=0)
        if bands.dtype.kind == "f":
            valid &= np.isfinite(bands).all(axis=0)
        return bands, valid


@contextmanager
def open_raster(
    address: Address, onto: Placed | None = None, *, is_mask: bool = False, fill: Fill = None
) -> Iterator[Raster]:
    """Open a file, resampled on to the grid of `onto` where the two differ."""
    name = shown(address)
    if is_path(address) and not Path(address).is_file():
        raise ImageryError(f"{name} does not exist. Check the path, or put the file back.")
    # A server would be asked for a dozen sidecars.
    remote = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"} if "://" in name else {}
    with rasterio.Env(**GDAL_OPTIONS | remote), ExitStack() as stack:
        with _unreadable(name):
            target = Path(address).absolute() if is_path(address) else address
            source = view = stack.enter_context(_open(target))
            _check_bands(name, source)
            _check_size(name, source, *source.block_shapes[0])
            grid = own_grid(source)
            value = untagged_fill(source) if fill == "auto" else fill
            if grid.transform != source.transform:  # It is placed by control points.
                view = stack.enter_context(_warped(source, None, is_mask, value))
            if onto is not None and _needs_warping(name, grid, onto):
                grid = onto.grid
                view = stack.enter_context(_warped(view, grid, is_mask, value))
        raster = Raster(name, source, view, grid, value)
        if is_mask and raster.band_names[0] == CLASS_BAND:
            raster.indexes = [1]
        yield raster


def _open(target: Address) -> Any:
    try:
        return rasterio.open(target)
    except RasterioError:
        if not is_path(target):
            # GDAL would give a server's one refusal again for as long as this process lives.
            with rasterio.Env(CPL_VSIL_CURL_NON_CACHED="/vsi"), suppress(RasterioError):
                rasterio.open(target).close()
        raise


def _check_bands(name: str, source: Any) -> None:
    if not source.count and source.subdatasets:
        raise ImageryError(f"{name} holds several layers. Name one, as in {source.subdatasets[0]}.")
    if not source.count:
        raise ImageryError(f"{name} holds no bands. Save the layer you want as a GeoTIFF.")
    if source.dtypes[0].startswith("complex"):
        raise ImageryError(f"{name} holds complex numbers. Save their amplitude as a GeoTIFF.")


def _check_size(name: str, source: Any, height: int, width: int) -> None:
    """A file of a few bytes can declare any size."""
    depth = source.count * np.dtype(source.dtypes[0]).itemsize
    if height * width > min(MOST_PIXELS, MOST_BYTES // depth):
        raise ImageryError(
            f"{name} would be read {width} x {height} pixels at once, which is over "
            f"{MOST_PIXELS:,} pixels or {MOST_BYTES >> 30} GB. Cut it into smaller files or, if it "
            "is a scene, save it as a tiled GeoTIFF."
        )


def _spoils_a_pixel(nodata: float, dtype: str) -> bool:
    """In one band. Real pixels have a band at 0, or at 255 of 8 bits. None has one at -9999."""
    return nodata != 0 and dtype != "uint8"


def _warped(source: Any, grid: Grid | None, is_mask: bool, fill: float | None) -> Any:
    is_smooth = not is_mask and source.colorinterp[0] != ColorInterp.palette
    nodata: dict[str, float | None] = {} if fill is None else {"src_nodata": fill}
    if is_mask and source.nodata == 0:  # That is the background, and not the unknown.
        nodata = {"src_nodata": None}
    missing = source.nodata if fill is None else fill
    gaps: dict[str, object] = {"add_alpha": ColorInterp.alpha not in source.colorinterp}
    if not is_mask and missing is not None and _spoils_a_pixel(missing, source.dtypes[0]):
        # Otherwise GDAL blends one band's -9999 into its neighbours, and calls them valid.
        gaps = {"nodata": missing, "UNIFIED_SRC_NODATA": "NO"}
    crs = source.crs or unstated_crs(source)
    return WarpedVRT(
        source,
        src_crs=crs,
        **(vars(grid) if grid else {"crs": crs}),
        resampling=Resampling.bilinear if is_smooth else Resampling.nearest,
        **nodata,
        **gaps,
    )


def _needs_warping(name: str, grid: Grid, onto: Placed) -> bool:
    if grid == onto.grid:
        return False
    here, there = grid.footprint(), onto.grid.footprint()
    if here and there:
        if not here.overlaps(there):
            raise ImageryError(
                f"{name} does not overlap {onto.name}: it covers {here}, not {there}. "
                "Check that both show the same place."
            )
        return True
    if grid.whole != onto.grid.whole:
        raise ImageryError(
            f"{name} is {grid.width} x {grid.height} pixels but {onto.name} is "
            f"{onto.grid.width} x {onto.grid.height}. Give them one size, or georeference both."
        )
    if not (grid.is_plain or onto.grid.is_plain or grid.transform == onto.grid.transform):
        raise ImageryError(
            f"{name} and {onto.name} lie on different grids, and one has no coordinate system. "
            "Assign one, for example with `rio edit-info --crs`."
        )
    return False


@contextmanager
def _unreadable(name: str) -> Iterator[None]:
    try:
        yield
    except RasterioError as error:
        cause = shown(f"gdal:{error.__cause__ or error}").removeprefix("gdal:")
        if "://" in name:
            raise ImageryError(
                f"Cannot read {name} ({cause}). Check the address, and that its server is up and "
                "serves parts of files."
            ) from error
        raise ImageryError(
            f"{name} is damaged or is not an image ({cause}). "
            "Copy it again, or save it as GeoTIFF, PNG or JPEG."
        ) from error
