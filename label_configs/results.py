"""Label Studio's regions, parsed once and drawn into masks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt, TypeAdapter, ValidationError
from rasterio.features import rasterize

from label_configs import rle
from label_configs.errors import ResultError

Mask = NDArray[np.uint8]
Shape = tuple[int, int]
"""Height and width."""

# The browser draws and erases with soft edges; a pixel counts from half opacity.
PAINTED = 128
DRAWING_TOOLS = {"brushlabels", "polygonlabels", "rectanglelabels"}


class Value(BaseModel, frozen=True):
    """What a region holds. Positions and sizes are percentages of the image."""

    choices: list[str] = []
    brushlabels: list[str] = []
    polygonlabels: list[str] = []
    rectanglelabels: list[str] = []
    rle: Any = None
    points: list[tuple[FiniteFloat, FiniteFloat]] = []
    x: FiniteFloat = 0
    y: FiniteFloat = 0
    width: FiniteFloat = 0
    height: FiniteFloat = 0
    rotation: FiniteFloat = 0


class Region(BaseModel, frozen=True):
    """One item of a result: a drawing, or the state of a control."""

    type: str
    from_name: str = ""
    value: Value = Field(default_factory=Value)
    original_width: PositiveInt | None = None
    original_height: PositiveInt | None = None

    @property
    def is_drawing(self) -> bool:
        return self.type in DRAWING_TOOLS

    @property
    def label(self) -> str | None:
        value = self.value
        return next(iter(value.brushlabels + value.polygonlabels + value.rectanglelabels), None)


_RESULT = TypeAdapter(list[Region])


def parse(result: object) -> list[Region]:
    """The `result` of an annotation or a prediction."""
    try:
        return _RESULT.validate_python(result)
    except ValidationError as error:
        first = error.errors()[0]
        raise ResultError(
            f"the result is malformed at {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from error


def draw(regions: Sequence[Region], shape: Shape, classes: Sequence[str]) -> Mask:
    """A mask of each pixel's place in `classes`, from 1. Later regions paint over earlier ones."""
    if shape[0] * shape[1] > rle.MAX_PIXELS:
        raise ResultError(f"an image of {shape[1]} x {shape[0]} is over {rle.MAX_PIXELS:,} pixels")
    mask = np.zeros(shape, np.uint8)
    for region in regions:
        if region.is_drawing:
            if region.label not in classes:
                raise ResultError(f"the label {region.label!r} is not one of {list(classes)}")
            mask[_covered(region, shape)] = classes.index(region.label) + 1
    return mask


def brush_region(painted: NDArray[np.bool_], label: str, tool: str, image: str) -> dict[str, Any]:
    """A region for a prediction, drawn with the tag named `tool` on the tag named `image`."""
    return {
        "type": "brushlabels",
        "from_name": tool,
        "to_name": image,
        "original_height": painted.shape[0],
        "original_width": painted.shape[1],
        "image_rotation": 0,
        "value": {"format": "rle", "rle": rle.encode(painted), "brushlabels": [label]},
    }


def _covered(region: Region, shape: Shape) -> NDArray[np.bool_]:
    value = region.value
    if region.type == "brushlabels":
        return rle.decode(value.rle, shape) >= PAINTED
    scale = np.array(shape[::-1]) / 100
    if region.type == "polygonlabels":
        corners = np.reshape(value.points, (-1, 2)) * scale
    else:
        # Rotated clockwise about its first corner.
        cos, sin = math.cos(math.radians(value.rotation)), math.sin(math.radians(value.rotation))
        upright = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (value.width, value.height) * scale
        corners = upright @ [[cos, sin], [-sin, cos]] + np.array([value.x, value.y]) * scale
    if len(corners) < 3:
        return np.zeros(shape, bool)
    ring = [*corners.tolist(), corners[0].tolist()]
    inside: NDArray[np.bool_] = (
        rasterize([{"type": "Polygon", "coordinates": [ring]}], shape, dtype="uint8") > 0
    )
    return inside
