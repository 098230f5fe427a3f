"""A map's polygons as a layer for a GIS."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from imagery.errors import ImageryError
from imagery.layers import Fields, driver_of, write_layer
from imagery.polygons import Polygons
from imagery.projection import DEGREES, reproject
from imagery.vectors import Shapes

LONGEST_EDGE = 256  # Pixels. An edge that is straight on the grid is curved in degrees.


def write_polygons(path: Path, scenes: Mapping[str, Polygons]) -> None:
    """In the scenes' coordinate system if they share one, and otherwise in degrees."""
    first, *others = (found.grid for found in scenes.values())
    if any(grid.is_on_earth != first.is_on_earth for grid in others):
        raise ImageryError("Only some of the scenes are georeferenced. Export each one by itself.")
    is_mixed = any(grid.crs != first.crs for grid in others)
    in_degrees = first.is_on_earth and (is_mixed or driver_of(path) == "GeoJSON")
    tables = [_fields(name, found, first.is_on_earth) for name, found in scenes.items()]
    fields = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    shapes = np.concatenate([_placed(found, in_degrees) for found in scenes.values()])
    write_layer(path, shapes, fields, DEGREES if in_degrees else first.crs and first.crs.to_wkt())


def _fields(scene: str, found: Polygons, is_on_earth: bool) -> Fields:
    return {
        "class": np.array(found.legend, dtype=object)[found.classes],
        "class_id": np.array(found.codes, np.int32)[found.classes],
        "confidence": found.confidence.round(3),
        "area_m2" if is_on_earth else "area_px": found.area.round(3),
        "labelled": found.labelled.round(3),
        "scene": np.full(len(found.classes), scene, dtype=object),
    }


def _placed(found: Polygons, in_degrees: bool) -> Shapes:
    grid = found.grid

    def place(points: NDArray[np.float64]) -> NDArray[np.float64]:
        points = grid.place(points)
        if not in_degrees:
            return points
        points, footprint = reproject(points, grid.crs, DEGREES), grid.footprint()
        if footprint and footprint.east > 180:  # Or a polygon across it would circle the Earth.
            points[points[:, 0] < 0, 0] += 360
        return points

    shapes = shapely.segmentize(found.shapes, LONGEST_EDGE) if in_degrees else found.shapes
    return np.asarray(shapely.transform(shapes, place))
