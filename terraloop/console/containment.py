"""An upload may not name files outside itself: the console's password is no login to the server."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import rasterio
from rasterio.errors import RasterioError

from imagery import finding, stac, vectors
from imagery.acquisition import is_path
from imagery.errors import ImageryError
from imagery.raster import GDAL_OPTIONS
from sync.photos.finding import photos_at
from terraloop.console.uploads import IMAGERY, MAIN_SUFFIXES
from terraloop.errors import UsageError

# GDAL goes by a file's content, whatever its name. These formats hold all that they show.
RASTERS = {"BMP", "GIF", "GPKG", "GTiff", "HFA", "JP2OpenJPEG", "JPEG", "PNG", "WEBP", "XYZ"}
LAYERS = {"ESRI Shapefile", "ESRIJSON", "FlatGeobuf", "GeoJSON", "GPKG", "TopoJSON"}
OPENED = MAIN_SUFFIXES | {".msk", ".ovr"}


def check(upload: Path) -> None:
    with rasterio.Env(**GDAL_OPTIONS):
        for field in upload.iterdir():
            for path in field.rglob("*"):
                if path.suffix.lower() in OPENED and not all(_is_contained(path, field)):
                    raise UsageError(
                        f"{path} names other files, as a VRT does. Upload the files themselves, "
                        "or give it to `terraloop add` on the server."
                    )


def _is_contained(path: Path, field: Path) -> Iterator[bool]:
    """By each way in which it may be read. One that cannot be read is reported by `add`."""
    import pyogrio

    def is_inside(name: str) -> bool:
        return is_path(name) and Path(name).resolve().is_relative_to(field.resolve())

    if field.name == "photos":
        with suppress(ImageryError):  # Their hosts are checked when they are fetched.
            yield from ("://" in p.source or is_inside(p.source) for p in photos_at(path))
    elif field.name in IMAGERY and stac.names_an_item(path):
        with suppress(ImageryError):
            for name in stac.read_item(path)[1].files:
                yield is_inside(name) and Path(name).suffix.lower() in finding.SUFFIXES
    else:
        with suppress(RasterioError), rasterio.open(path) as raster:
            yield raster.driver in RASTERS
        with suppress(pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError):
            yield not vectors.is_vector(path) or pyogrio.read_info(path, 0)["driver"] in LAYERS
