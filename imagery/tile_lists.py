"""Ranked tiles, as a table or as a layer of their outlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from imagery.errors import ImageryError
from imagery.layers import DRIVERS, write_layer
from imagery.outlines import Outline
from imagery.projection import DEGREES
from imagery.tables import write_table


@dataclass(frozen=True)
class ListedTile:
    name: str
    outline: Outline | None
    fields: Mapping[str, str | float]


def check_list_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", *DRIVERS):
        raise ImageryError(f"Cannot write {path}. Give it the ending .csv, {', '.join(DRIVERS)}.")


def write_tiles(path: Path, tiles: Sequence[ListedTile]) -> None:
    check_list_path(path)
    rows = [{"rank": n, "tile": tile.name, **tile.fields} for n, tile in enumerate(tiles, 1)]
    names = list(rows[0]) if rows else ["rank", "tile"]
    if path.suffix.lower() == ".csv":
        write_table(path, names, (row.values() for row in rows))
    elif all(tile.outline for tile in tiles):
        shapes = np.array([shapely.Polygon(tile.outline) for tile in tiles], dtype=object)
        write_layer(path, shapes, {n: np.array([row[n] for row in rows]) for n in names}, DEGREES)
    else:
        raise ImageryError("Some tiles are not georeferenced. Name a .csv file.")
