"""Polygons from GeoJSON, GeoPackage or shapefile, in any coordinate system, on a raster's grid."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from imagery.errors import ImageryError
from imagery.grid import Footprint
from imagery.projection import DEGREES, reproject
from imagery.raster import Placed

SUFFIXES = {".fgb", ".geojson", ".gpkg", ".json", ".shp", ".zip"}
PIECES = 64  # Along a raster's side. An edge that is straight in one system is curved in another.

Shapes = NDArray[Any]


@dataclass(frozen=True)
class Layer:
    path: Path
    shapes: Shapes
    crs: str
    fields: Mapping[str, NDArray[Any]]  # By name, in lower case.

    def on(self, raster: Placed) -> tuple[NDArray[np.intp], Shapes]:
        """Which shapes are near a raster, and each of those in its columns and rows."""
        grid, footprint = raster.grid, raster.grid.footprint()
        if grid.crs is None or footprint is None:
            raise ImageryError(
                f"{raster.name} is not georeferenced, so {self.path} cannot be laid over it. "
                "Georeference it, or give a mask of its size."
            )
        near, shapes = self._near(footprint)
        piece = max(footprint.east - footprint.west, footprint.north - footprint.south) / PIECES

        def to_pixels(points: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.column_stack(~grid.transform @ tuple(reproject(points, DEGREES, grid.crs).T))

        return near, shapely.transform(shapely.segmentize(shapes, piece), to_pixels)

    def _near(self, footprint: Footprint) -> tuple[NDArray[np.intp], Shapes]:
        """Cut to the surroundings, since far ground has no place in a local projection."""
        west, south, east, north = footprint
        margin = (east - west) / 10
        parts = []
        for turn in (0, -360, 360):
            box = shapely.box(west + turn, south, east + turn, north).buffer(margin, 1)
            near = self._index.query(box, "intersects")
            parts.append((near, shapely.intersection(self._index.geometries[near], box)))
        near, shapes = (np.concatenate(each) for each in zip(*parts, strict=True))
        in_order = np.argsort(near)
        in_order = in_order[shapely.area(shapes[in_order]) > 0]
        return near[in_order], shapes[in_order]

    @cached_property
    def _index(self) -> shapely.STRtree:
        def to_degrees(points: NDArray[np.float64]) -> NDArray[np.float64]:
            return reproject(points, self.crs, DEGREES)

        pieces = shapely.segmentize(self.shapes, shapely.length(self.shapes).max() / PIECES)
        shapes = shapely.transform(pieces, to_degrees)
        if not (np.abs(shapely.get_coordinates(shapes)) <= (360, 90)).all():
            raise ImageryError(
                f"The coordinates in {self.path} do not fit its coordinate system. "
                "Save it again with the right one; plain GeoJSON is longitude and latitude."
            )
        return shapely.STRtree(shapely.make_valid(shapes, method="structure"))


def is_vector(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_layer(path: Path) -> Layer:
    if not path.is_file():
        raise ImageryError(f"{path} does not exist. Check the path.")
    return _read(path.absolute(), path.stat().st_mtime_ns)


@lru_cache(maxsize=2)  # One file may label thousands of chips.
def _read(path: Path, modified: int) -> Layer:
    import pyogrio  # It loads a GDAL of its own.

    try:
        with warnings.catch_warnings(action="ignore"):
            layers = [name for name, kind in pyogrio.list_layers(path) if _may_be_polygon(kind)]
            if len(layers) > 1:
                raise ImageryError(
                    f"{path} holds the layers {', '.join(layers)}. Save the one you mean alone."
                )
            about, _, shapes, columns = pyogrio.raw.read(path, *layers, force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise ImageryError(
            f"{path} is damaged, or is not GeoJSON, a GeoPackage or a shapefile with its .shx and "
            ".dbf files. Save it again as one of those."
        ) from error
    shapes = shapely.from_wkb([] if shapes is None else shapes, on_invalid="fix")
    is_drawn = ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
    if not is_drawn.any() or (shapely.get_dimensions(shapes[is_drawn]) < 2).any():
        cause = "points or lines, which cover no ground" if is_drawn.any() else "no polygons"
        raise ImageryError(f"{path} holds {cause}. Give a file of polygons only.")
    if not about["crs"]:
        raise ImageryError(f"{path} has no coordinate system. Assign one, or add its .prj file.")
    named = zip(about["fields"], columns, strict=True)
    fields = {name.casefold(): values[is_drawn] for name, values in named}
    return Layer(path, shapes[is_drawn], about["crs"], fields)


def _may_be_polygon(kind: str | None) -> bool:
    return kind is not None and "Point" not in kind and "Line" not in kind
