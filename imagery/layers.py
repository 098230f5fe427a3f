"""Writing shapes with their fields as GeoPackage, GeoJSON or shapefile."""

import re
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import shapely
from numpy.typing import NDArray

from imagery.errors import ImageryError
from imagery.projection import DEGREES
from imagery.vectors import Shapes

DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".shp": "ESRI Shapefile"}
SHAPEFILE_EXTRAS = (".prj", ".qix", ".sbn", ".sbx")

Fields = Mapping[str, NDArray[Any]]
"""A shapefile cuts their names at ten letters."""


def driver_of(path: Path) -> str:
    if path.suffix.lower() not in DRIVERS:
        raise ImageryError(f"Cannot write {path}. Give it one of the endings {', '.join(DRIVERS)}.")
    return DRIVERS[path.suffix.lower()]


def write_layer(
    path: Path, shapes: Shapes, fields: Fields, crs: str | None, kind: str = "Polygon"
) -> None:
    """It replaces the file, and only once it is whole."""
    import pyogrio

    driver = driver_of(path)
    # The standard also has polygons cut at the antimeridian.
    is_standard = (driver, crs) == ("GeoJSON", DEGREES)
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as drafts,
        warnings.catch_warnings(action="ignore"),  # Of pictures, that they have no CRS.
    ):
        pyogrio.raw.write(
            Path(drafts, path.name),
            shapely.to_wkb(shapes),
            list(fields.values()),
            list(fields),
            layer=re.sub(r"^\W+|^gpkg", "", path.stem) or "layer" if driver == "GPKG" else None,
            driver=driver,
            geometry_type=kind,
            crs=crs,
            layer_options={"RFC7946": "YES", "COORDINATE_PRECISION": "9"} if is_standard else {},
            # The newest version makes all but the newest QGIS warn.
            dataset_options={"VERSION": "1.2"} if driver == "GPKG" else {},
        )
        for suffix in SHAPEFILE_EXTRAS if driver == DRIVERS[".shp"] else ():
            path.with_suffix(suffix).unlink(missing_ok=True)
        for draft in Path(drafts).iterdir():
            draft.replace(path.with_name(draft.name))
