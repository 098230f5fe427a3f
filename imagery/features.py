"""Rows that may have a place, as a table or as a layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from imagery.errors import ImageryError
from imagery.layers import DRIVERS, write_layer
from imagery.outlines import Outline
from imagery.projection import DEGREES
from imagery.tables import write_table

TABLE = ".csv"


@dataclass(frozen=True)
class Feature:
    shape: BaseGeometry | None  # In degrees.
    fields: Mapping[str, object]

    @classmethod
    def of_tile(cls, rank: int, name: str, outline: Outline | None, **fields: object) -> "Feature":
        return cls(
            shapely.Polygon(outline) if outline else None, {"rank": rank, "tile": name, **fields}
        )


def check_features_path(path: Path) -> None:
    if path.suffix.lower() not in (TABLE, *DRIVERS):
        raise ImageryError(f"Cannot write {path}. Give it the ending .csv, {', '.join(DRIVERS)}.")


def write_features(path: Path, features: Sequence[Feature]) -> None:
    """In a table, a point becomes its longitude and latitude."""
    check_features_path(path)
    if not features:
        raise ImageryError(f"There is nothing to list in {path} yet. Add imagery first.")
    names, kinds = list(features[0].fields), {f.shape.geom_type for f in features if f.shape}
    if path.suffix.lower() == TABLE:
        position = ["longitude", "latitude"] * (kinds == {"Point"})
        rows = ([*f.fields.values(), *_position(f.shape)[: len(position)]] for f in features)
        write_table(path, [*names, *position], rows)
    elif kinds:
        columns = {name: np.array([f.fields[name] for f in features]) for name in names}
        write_layer(
            path, np.array([f.shape for f in features], object), columns, DEGREES, kinds.pop()
        )
    else:
        raise ImageryError("None of these has a place on the Earth. Name a .csv file.")


def _position(shape: BaseGeometry | None) -> list[str]:
    return [f"{x:.7f}" for x in shapely.get_coordinates(shape)[0]] if shape else ["", ""]
