"""Labels of photos, which were drawn at another size than the working copy's: Labelme, or masks."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import shapely
from PIL import Image
from pydantic import BaseModel, Field, PositiveInt, ValidationError
from rasterio.features import rasterize
from shapely.geometry.base import BaseGeometry

from imagery.any_mask import AnyMask, Classes, open_any_mask
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.masks import NODATA, Mask
from imagery.pictures import SAME_SHAPE
from imagery.raster import Placed, open_raster

LABELME = ".json"
LARGEST_LABELME = 64 * 2**20  # Bytes. It may hold the photo too.
MOST_POINTS = 200_000

_Pixel = Annotated[float, Field(ge=-1e7, le=1e7)]


class _Shape(BaseModel):
    label: str
    points: list[tuple[_Pixel, _Pixel]] = Field(max_length=MOST_POINTS, fail_fast=True)
    shape_type: str | None = None


class _Labelme(BaseModel):
    shapes: list[_Shape] = Field(fail_fast=True)
    width: PositiveInt = Field(alias="imageWidth")
    height: PositiveInt = Field(alias="imageHeight")


@dataclass(frozen=True)
class _Whole:
    mask: Mask

    def read(self, window: Window) -> Mask:
        return self.mask[window.within(Window(0, 0, 0, 0))]


@contextmanager
def open_photo_mask(path: Path, photo: Placed, classes: Classes) -> Iterator[AnyMask]:
    if path.suffix.lower() == LABELME:
        yield _Whole(_from_labelme(path, photo, classes))
        return
    with open_raster(path) as raster, open_any_mask(path, None, classes) as file:
        _check_shape(path, raster.grid.width, raster.grid.height, photo)
        whole = Image.fromarray(file.read(raster.grid.whole))
    yield _Whole(np.asarray(whole.resize(photo.grid.whole[2:], Image.Resampling.NEAREST)))


def _from_labelme(path: Path, photo: Placed, classes: Classes) -> Mask:
    """Later shapes cover earlier ones, and the rest is of the first class."""
    if path.stat().st_size > LARGEST_LABELME:
        raise ImageryError(
            f"{path} is over {LARGEST_LABELME >> 20} MB. Save it from Labelme without image data."
        )
    try:
        drawn = _Labelme.model_validate_json(path.read_text("utf-8-sig"))
    except (ValidationError, UnicodeError) as error:
        raise ImageryError(f"{path} is not a Labelme file. Save it again from Labelme.") from error
    _check_shape(path, drawn.width, drawn.height, photo)
    mask = np.zeros((photo.grid.height, photo.grid.width), np.uint8)
    scale = photo.grid.width / drawn.width, photo.grid.height / drawn.height
    for shape in drawn.shapes:
        special = {"__ignore__": NODATA, "_background_": 0}
        if (number := special.get(shape.label, classes.number_of(shape.label))) is None:
            raise ImageryError(
                f"{path} has the label {shape.label!r}. Use one of {', '.join(classes.names)}."
            )
        if (ground := _ground(path, shape)).area:
            rasterize([(shapely.transform(ground, lambda xy: xy * scale), number)], out=mask)
    return mask


def _ground(path: Path, shape: _Shape) -> BaseGeometry:
    kind, points = shape.shape_type or "polygon", shape.points
    if kind == "polygon":
        return shapely.Polygon(points if len(points) > 2 else None)
    if kind == "rectangle":
        return shapely.MultiPoint(points).envelope
    if kind == "circle" and len(points) == 2:
        return shapely.Point(points[0]).buffer(math.dist(*points))
    raise ImageryError(
        f"{path} has a shape of the type {kind}. Draw it as a polygon, or delete it."
    )


def _check_shape(path: Path, width: int, height: int, photo: Placed) -> None:
    if abs(width * photo.grid.height / (height * photo.grid.width) - 1) > SAME_SHAPE:
        raise ImageryError(
            f"{path} is for a picture of {width} x {height}, which is not its photo's shape. "
            "Draw it on the photo as it stands upright."
        )
