"""Label Studio's regions, parsed once."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AliasChoices, BaseModel, FailFast, Field, TypeAdapter, ValidationError

from label_configs.errors import ResultError

Mask = NDArray[np.uint8]
Shape = tuple[int, int]
"""Height and width."""
Result = list[dict[str, Any]]
"""As it is sent."""

MOST_REGIONS = 10_000
MOST_POINTS = 200_000  # Of all the polygons and vectors of one result.

Percent = Annotated[float, Field(ge=-1e6, le=1e6)]
Side = Annotated[int, Field(gt=0, lt=2**31)]
T = TypeVar("T")
Items = Annotated[list[T], FailFast()]  # An error for each bad item would dwarf the input.


class Tool(StrEnum):
    """The tags that outline ground. Each has a twin with labels of its own, such as BrushLabels."""

    BRUSH = auto()
    BITMASK = auto()
    POLYGON = auto()
    VECTOR = auto()
    RECTANGLE = auto()
    ELLIPSE = auto()

    @classmethod
    def of(cls, tag: str) -> "Tool | None":
        name = tag.lower().removesuffix("labels")
        return cls(name) if name in tuple(cls) else None


class Point(BaseModel, frozen=True):
    x: Percent
    y: Percent


class Vertex(Point, frozen=True):
    id: str | None = None
    previous: str | None = Field(default=None, alias="prevPointId")
    is_curved: bool | None = Field(default=None, alias="isBezier")
    handle_in: Point | None = Field(default=None, alias="controlPoint1")
    handle_out: Point | None = Field(default=None, alias="controlPoint2")


class Value(BaseModel, frozen=True):
    """What a region holds. Positions and sizes are percentages of the image."""

    choices: Items[str] = []
    labels: Items[str] = Field(
        default=[],
        validation_alias=AliasChoices(*(f"{tag}labels" for tag in (*Tool, "keypoint", ""))),
    )
    rle: Any = None
    png: str | None = Field(default=None, alias="imageDataURL")
    points: Items[tuple[Percent, Percent]] = []
    vertices: Items[Vertex] = []
    closed: bool = False
    x: Percent = 0
    y: Percent = 0
    width: Percent = 0
    height: Percent = 0
    radius_x: Percent = Field(default=0, alias="radiusX")
    radius_y: Percent = Field(default=0, alias="radiusY")
    rotation: Percent = 0


class Region(BaseModel, frozen=True):
    """One item of a result: a drawing, or the state of a control."""

    type: str
    id: str | int | None = None
    from_name: str = ""
    to_name: str = ""
    origin: str | None = None
    is_positive: bool = True  # Of a click.
    value: Value = Field(default_factory=Value)
    original_width: Side | None = None
    original_height: Side | None = None

    @property
    def tool(self) -> Tool | None:
        return Tool.of(self.type)

    @property
    def label(self) -> str | None:
        return next(iter(self.value.labels), None)


_RESULT = TypeAdapter(Items[Region])


def parse(result: object) -> list[Region]:
    """The `result` of an annotation or a prediction."""
    if isinstance(result, list):
        _check_size(result)
    try:
        return _with_separate_labels(_RESULT.validate_python(result))
    except ValidationError as error:
        first = error.errors()[0]
        raise ResultError(
            f"the result is malformed at {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from error


def ticks_of(regions: Sequence[Region], control: str) -> list[str]:
    return [c for region in regions if region.from_name == control for c in region.value.choices]


def _check_size(result: Sequence[object]) -> None:
    if len(result) > MOST_REGIONS:
        raise ResultError(f"the result has over {MOST_REGIONS:,} regions")
    values = (item.get("value") for item in result if isinstance(item, dict))
    paths = (v.get(name) for v in values if isinstance(v, dict) for name in ("points", "vertices"))
    if sum(len(path) for path in paths if isinstance(path, list)) > MOST_POINTS:
        raise ResultError(f"the result has over {MOST_POINTS:,} points")


def _with_separate_labels(regions: Sequence[Region]) -> list[Region]:
    """A Labels tag beside a bare tool adds a second item under the region's id."""
    labels = {r.id: r.value.labels for r in regions if r.type == "labels" and r.id is not None}
    return [
        r.model_copy(update={"value": r.value.model_copy(update={"labels": labels[r.id]})})
        if r.id in labels and not r.value.labels
        else r
        for r in regions
    ]
