"""Polygons as a mask."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from imagery.aoi import boxes
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.masks import NODATA, Mask
from imagery.raster import Placed
from imagery.vectors import Layer, read_layer

NumberOf = Callable[[str], int | None]

OUTSIDE = NODATA - 1
CLASS_FIELDS = ("class", "label", "class_name", "classname", "change", "value", "dn")
BACKGROUND = {"0", "false", "no", "none", "no change", "nochange", "unchanged", "background"}
BACKGROUND |= {"n", "no changes", "not changed", "stable"}
UNKNOWN = {"cannot tell", "cloud", "ignore", "nodata", "no data", "unknown", "unsure", "-1"}


class VectorMask:
    """Polygons say where objects are, but not where nobody looked.

    So ground outside them is background only on a tile that has one, and only if the file does not
    draw the background itself.
    """

    def __init__(
        self, path: Path, scene: Placed, legend: Sequence[str], number_of: NumberOf
    ) -> None:
        layer = read_layer(path)
        classes = _classes(layer, legend, number_of)
        self._outside = 0 if is_background(legend[0]) and 0 not in classes else NODATA
        near, shapes = layer.on(scene)
        # The background lies under the rest, so that it can be drawn as one surveyed area.
        order = np.argsort(classes[near] > 0, kind="stable")
        self._index, self._classes = shapely.STRtree(shapes[order]), classes[near][order]

    def read(self, window: Window) -> Mask:
        found = np.sort(self._index.query(boxes([window])[0]))
        mask = np.full((window.height, window.width), OUTSIDE, np.uint8)
        if found.size:
            shapes = zip(self._index.geometries[found], self._classes[found].tolist(), strict=True)
            rasterize(shapes, out=mask, transform=Affine.translation(window.left, window.top))
        mask[mask == OUTSIDE] = self._outside if (mask < OUTSIDE).any() else NODATA
        return mask


def is_background(name: str) -> bool:
    """Whether a class is the absence of objects, and not a cover in its own right."""
    return _plain(name) in BACKGROUND or name == "Class 0"


def _is_binary(legend: Sequence[str]) -> bool:
    return len(legend) == 2 and is_background(legend[0])


def _classes(layer: Layer, legend: Sequence[str], number_of: NumberOf) -> NDArray[np.uint8]:
    field = next((name for name in CLASS_FIELDS if name in layer.fields), None)
    if field is None and _is_binary(legend):
        return np.ones(len(layer.shapes), np.uint8)
    if field is None:
        raise ImageryError(f"{layer.path} has no field called class. Add one: {', '.join(legend)}.")
    values, places = np.unique(layer.fields[field].astype(str), return_inverse=True)
    numbers = np.array([_number(layer, value, legend, number_of) for value in values], np.uint8)
    if _is_binary(legend) and numbers.all() and len(set(values[numbers == 1]) - {"None"}) > 1:
        raise ImageryError(
            f"{layer.path} has the values {', '.join(values[:8])} in its field {field}. Call any "
            "that mean no change `no change`, or rename the field if all of them are change."
        )
    return numbers[places]


def _number(layer: Layer, value: str, legend: Sequence[str], number_of: NumberOf) -> int:
    word = _plain(value).removesuffix(".0")
    if (number := number_of(value.removesuffix(".0"))) is not None:
        return number
    if {word, value} & UNKNOWN:
        return NODATA
    if _is_binary(legend):  # An empty field is read as "None", and its polygon was still drawn.
        return int(value == "None" or word not in BACKGROUND)
    raise ImageryError(
        f"{layer.path} has a polygon of the class {value!r}. Use one of {', '.join(legend)}, "
        "or its number from 0."
    )


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())
