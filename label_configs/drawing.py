"""From regions to a mask."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image
from rasterio.features import rasterize

from label_configs import rle
from label_configs.errors import ResultError
from label_configs.results import Mask, Region, Shape, Tool, Value, Vertex

Points = NDArray[np.float64]

OBJECT = "object"  # The class of a region that has no label.
# The browser draws and erases with soft edges; a pixel counts from half opacity.
PAINTED = 128
LINE_WIDTH = 3  # Pixels, of a vector that is not closed.
CURVE_STEPS = 12


def draw(regions: Sequence[Region], shape: Shape, classes: Sequence[str]) -> Mask:
    """A mask of each pixel's place in `classes`, from 1. Later regions paint over earlier ones."""
    if shape[0] * shape[1] > rle.MAX_PIXELS:
        raise ResultError(f"an image of {shape[1]} x {shape[0]} is over {rle.MAX_PIXELS:,} pixels")
    mask = np.zeros(shape, np.uint8)
    for region in regions:
        if region.tool is None:
            continue
        if (label := region.label or OBJECT) not in classes:
            raise ResultError(f"the label {region.label!r} is not one of {list(classes)}")
        number = classes.index(label) + 1
        if region.tool == Tool.BRUSH:
            mask[rle.decode(region.value.rle, shape) >= PAINTED] = number
        elif region.tool == Tool.BITMASK:
            mask[_opacity(region.value.png or "", shape) >= PAINTED] = number
        elif not (ground := _ground(region, np.array(shape[::-1]) / 100)).is_empty:
            rasterize([(ground, number)], out=mask)
    return mask


def _opacity(url: str, shape: Shape) -> Mask:
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])), formats=["PNG"])
        if picture.size != shape[::-1]:
            raise ResultError(f"a bitmask was not drawn on an image of {shape[1]} x {shape[0]}")
        return np.asarray(picture.convert("RGBA").getchannel("A"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ResultError("a bitmask is not a PNG") from error


def _ground(region: Region, scale: Points) -> shapely.Polygon | shapely.MultiPolygon:
    value = region.value
    if region.tool == Tool.POLYGON:
        corners = np.reshape(value.points, (-1, 2)) * scale
    elif region.tool == Tool.VECTOR:
        lines = [_curve(*ends) * scale for ends in _segments(value)]
        if not (value.closed and lines):
            return shapely.MultiLineString(lines).buffer(LINE_WIDTH / 2)
        corners = np.concatenate(lines)
    elif region.tool == Tool.RECTANGLE:
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        corners = _turned(square * (value.width, value.height), value, scale)
    else:
        angles = np.linspace(0, 2 * np.pi, 8 * CURVE_STEPS)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        corners = _turned(circle * (value.radius_x, value.radius_y), value, scale)
    return shapely.Polygon([*corners, corners[0]] if len(corners) >= 3 else None)


def _turned(upright: Points, value: Value, scale: Points) -> Points:
    """Clockwise about (x, y): a rectangle's first corner, or an ellipse's centre."""
    cos, sin = math.cos(math.radians(value.rotation)), math.sin(math.radians(value.rotation))
    turned = upright * scale @ [[cos, sin], [-sin, cos]]
    return np.asarray(turned + np.array([value.x, value.y]) * scale)


def _segments(value: Value) -> list[tuple[Vertex, Vertex]]:
    """In the order of the links: a vertex that was inserted later is stored at the end."""
    vertices = value.vertices
    by_id = {vertex.id: vertex for vertex in vertices if vertex.id}
    linked = [(by_id[v.previous], v) for v in vertices if v.previous and v.previous in by_id]
    if linked and not value.closed:
        return linked
    if linked:
        after = {start.id: end for start, end in linked}
        path = [next((v for v in vertices if v.previous not in by_id), vertices[0])]
        while len(path) < len(vertices) and path[-1].id in after:
            path.append(after[path[-1].id])
        vertices = path
    return list(zip(vertices, vertices[1:] + vertices[: value.closed], strict=False))


def _curve(start: Vertex, end: Vertex) -> Points:
    """A cubic Bézier curve, which is straight where neither end has handles."""
    leaving = (start.is_curved and start.handle_out) or start
    arriving = (end.is_curved and end.handle_in) or end
    t = np.linspace(0, 1, CURVE_STEPS)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.asarray(weights @ [(point.x, point.y) for point in (start, leaving, arriving, end)])
