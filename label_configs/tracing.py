"""From a mask to regions that a person can correct."""

import base64
import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy
import shapely
from numpy.typing import NDArray
from PIL import Image
from rasterio.features import shapes

from label_configs import rle
from label_configs.results import Mask, Result, Shape, Tool

Painted = NDArray[np.bool_]
Fields = dict[str, Any]

# Each brush region is a canvas of its own in the editor, which slows as they multiply.
MAX_REGIONS = 12
MAX_OUTLINES = 300
SPECK = 10  # Pixels. Smaller outlines and holes cannot be edited.
MOST_CORNERS = 40
TOLERANCE = 1.0  # Pixels that an outline may stray, unless that leaves it too many corners.
WORTH_TURNING = 0.8  # A box is turned if that makes it this much of the upright one, or less.


@dataclass(frozen=True)
class Pen:
    """How a config draws one class. The names are those of its tags."""

    tool: Tool
    control: str
    image: str
    label: str | None
    labels_control: str | None = None  # Where the label is on a Labels tag beside the tool.
    can_turn: bool = False

    def items(self, fields: Fields, shape: Shape) -> Result:
        """One region, which is two items where the label is on another tag."""
        size = {"original_height": shape[0], "original_width": shape[1], "image_rotation": 0}

        def item(tag: str, control: str, **labels: list[str]) -> Fields:
            names = {"type": tag, "from_name": control, "to_name": self.image}
            return {**names, **size, "value": fields | labels}

        if self.label is None:
            return [item(self.tool.value, self.control)]
        if self.labels_control:
            labels = item("labels", self.labels_control, labels=[self.label])
            return [item(self.tool.value, self.control), labels]
        tag = f"{self.tool}labels"
        return [item(tag, self.control, **{tag: [self.label]})]


def trace(mask: Mask, pens: Mapping[int, Pen], prefix: str) -> Result:
    """A region for each object of the classes that have a pen.

    Ids are `{prefix}{n}of{count}`, so that an answer shows whether any region was removed.
    """
    shape = mask.shape[0], mask.shape[1]
    regions = [
        (area, pen.items(fields, shape))
        for number, pen in pens.items()
        if (painted := mask == number).any()
        for area, fields in _objects(painted, pen)
    ]
    # The largest first, so that a box around one object does not bury its neighbours.
    regions.sort(key=lambda region: -region[0])
    return [
        {"id": f"{prefix}{n}of{len(regions)}", **item}
        for n, (_, items) in enumerate(regions, 1)
        for item in items
    ]


def _objects(painted: Painted, pen: Pen) -> Iterator[tuple[float, Fields]]:
    if pen.tool in (Tool.BRUSH, Tool.BITMASK):
        for part in _parts(painted):
            is_brush = pen.tool == Tool.BRUSH
            yield 0, {"format": "rle", "rle": rle.encode(part)} if is_brush else _bitmask(part)
        return
    scale = 100 / np.array(painted.shape[::-1])
    for outline in _outlines(painted):
        if pen.tool in (Tool.RECTANGLE, Tool.ELLIPSE):
            yield outline.area, _box(outline, pen, scale)
            continue
        for piece in _without_holes(outline):
            points = (np.array(_simplified(piece).exterior.coords[:-1]) * scale).round(3).tolist()
            fields = {"points": points} if pen.tool == Tool.POLYGON else _vertices(points)
            yield piece.area, fields | {"closed": True}


def _parts(painted: Painted) -> list[Painted]:
    """One for each object, so that a false one goes with a click and a key.

    Past MAX_REGIONS, the largest objects share one, since they are the least often false.
    """
    objects, count = scipy.ndimage.label(painted, np.ones((3, 3)))
    smallest_first = np.argsort(np.bincount(objects[painted])[1:], kind="stable")
    region_of = np.zeros(count + 1, np.uint8)
    region_of[smallest_first + 1] = np.minimum(np.arange(count) + 1, MAX_REGIONS)
    regions = region_of.take(objects)
    return [regions == n for n in range(1, min(count, MAX_REGIONS) + 1)]


def _bitmask(painted: Painted) -> Fields:
    file = io.BytesIO()
    picture = Image.fromarray(painted.view(np.uint8))
    picture.putpalette([0] * 6)
    picture.save(file, "PNG", transparency=0)
    return {"imageDataURL": f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"}


def _outlines(painted: Painted) -> list[shapely.Polygon]:
    found = (
        shapely.Polygon(rings[0], [r for r in rings[1:] if shapely.Polygon(r).area >= SPECK])
        for rings in (shape["coordinates"] for shape, _ in shapes(painted.view(np.uint8), painted))
    )
    return sorted((o for o in found if o.area >= SPECK), key=lambda o: -o.area)[:MAX_OUTLINES]


def _without_holes(outline: shapely.Polygon) -> Iterator[shapely.Polygon]:
    """The editor's polygons have none, so one is cut into strips through its holes."""
    if not outline.interiors:
        yield outline
        return
    left, top, right, bottom = outline.bounds
    cuts = [left]
    for hole_left, _, hole_right, _ in sorted(hole.bounds for hole in outline.interiors):
        if not any(hole_left <= cut <= hole_right for cut in cuts[-2:]):
            cuts.append((hole_left + hole_right) // 2)
    cuts = sorted({*cuts, right})
    strips = [outline & shapely.box(a, top, b, bottom) for a, b in pairwise(cuts)]
    yield from (shapely.Polygon(p.exterior) for p in shapely.get_parts(strips) if p.area >= SPECK)


def _simplified(outline: shapely.Polygon) -> shapely.Polygon:
    tolerance = TOLERANCE
    while len((simple := outline.simplify(tolerance)).exterior.coords) > MOST_CORNERS + 1:  # type: ignore[attr-defined]
        if tolerance > math.sqrt(outline.area) / 8:
            break  # It is a network, such as of roads, which would lose its shape.
        tolerance *= 1.5
    return shapely.Polygon(simple)  # type: ignore[arg-type]


def _vertices(points: list[list[float]]) -> Fields:
    links = [{}, *({"prevPointId": f"v{n}"} for n in range(len(points) - 1))]
    return {
        "vertices": [
            {"id": f"v{n}", "x": x, "y": y, "isBezier": False, **links[n]}
            for n, (x, y) in enumerate(points)
        ]
    }


def _box(outline: shapely.Polygon, pen: Pen, scale: NDArray[np.float64]) -> Fields:
    left, top, right, bottom = outline.bounds
    corner, sides, angle = np.array([left, top]), np.array([right - left, bottom - top]), 0.0
    tight = shapely.oriented_envelope(outline)
    corners = shapely.get_coordinates(shapely.orient_polygons(tight))[:4]
    # Label Studio refuses a box that starts outside the image, or has a side longer than it.
    for first in np.argsort(corners.sum(axis=1)) if pen.can_turn else ():
        along, across = (corners[(first + step) % 4] - corners[first] for step in (1, -1))
        lengths = np.hypot(*np.transpose([along, across]))
        percentages = np.array([corners[first], lengths]) * scale
        fits = ((percentages >= 0) & (percentages <= 100)).all()
        if fits and tight.area <= WORTH_TURNING * (right - left) * (bottom - top):
            corner, sides, angle = corners[first], lengths, math.atan2(along[1], along[0])
            break
    if pen.tool == Tool.ELLIPSE:
        cos, sin = math.cos(angle), math.sin(angle)
        corner, sides = corner + sides / 2 @ [[cos, sin], [-sin, cos]], sides / 2
    names = ("radiusX", "radiusY") if pen.tool == Tool.ELLIPSE else ("width", "height")
    # Rounded down, so that no box ends past 100%.
    numbers = (np.floor(np.array([corner, sides]) * scale * 1e4) / 1e4).ravel().tolist()
    turn = {"rotation": round(math.degrees(angle), 2) % 360}
    return dict(zip(("x", "y", *names), numbers, strict=True)) | turn
