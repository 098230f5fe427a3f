"""From regions to a mask."""

import base64
import io
import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image
from rasterio.features import rasterize

from label_configs import rle
from label_configs.errors import ResultError
from label_configs.results import Mask, Region, Shape, Tool, Value, Vertex

Points = NDArray[np.float64]
Outlines = Sequence[shapely.Polygon | shapely.MultiPolygon]

OBJECT = "object"  # The class of a region that has no label.
# The browser draws and erases with soft edges; a pixel counts from half opacity.
PAINTED = 128
LINE_WIDTH = 3  # Pixels, of a vector that is not closed.
CURVE_STEPS = 12
PAINTING = Tool.BRUSH, Tool.BITMASK
MOST_WORK = 2**32  # Pixels, as for 4,000 brush regions on 1024 x 1024.
ROW_WORK, EDGE_WORK = 32, 8


def draw(regions: Sequence[Region], shape: Shape, classes: Sequence[str]) -> Mask:
    """A mask of each pixel's place in `classes`, from 1. Later regions paint over earlier ones."""
    if shape[0] * shape[1] > rle.MAX_PIXELS:
        raise ResultError(f"an image of {shape[1]} x {shape[0]} is over {rle.MAX_PIXELS:,} pixels")
    drawn = [(region, _number(region, classes)) for region in regions if region.tool]
    scale = np.array(shape[::-1]) / 100
    runs = [list(run) for _, run in groupby(drawn, lambda each: each[0].tool in PAINTING)]
    outlines = [
        [(part, number) for region, number in run for part in _ground(region, scale)]
        for run in runs
    ]
    wholes = len(runs) + sum(region.tool in PAINTING for region, _ in drawn)
    filling = _work([part for run in outlines for part, _ in run], shape)
    if wholes * shape[0] * shape[1] + filling > MOST_WORK:
        raise ResultError(f"the regions together cover over {MOST_WORK:,} pixels")
    mask = np.zeros(shape, np.uint8)
    for run, parts in zip(runs, outlines, strict=True):
        if parts:  # Outlines in a row share one call, since each call copies the whole mask.
            rasterize(parts, out=mask)
        for region, number in run:
            if region.tool in PAINTING:
                mask[_alpha(region, shape) >= PAINTED] = number
    return mask


def _number(region: Region, classes: Sequence[str]) -> int:
    if (label := region.label or OBJECT) not in classes:
        raise ResultError(f"the label {region.label!r:.80} is not one of {list(classes)}")
    return classes.index(label) + 1


def _work(outlines: Outlines, shape: Shape) -> float:
    """In pixels. A polygon is filled by rows, and each row looks at every edge."""
    boxes = np.clip(shapely.bounds(outlines).reshape(-1, 2, 2), 0, shape[::-1])
    widths, heights = (boxes[:, 1] - boxes[:, 0]).T
    return float(heights @ (widths + ROW_WORK + EDGE_WORK * shapely.get_num_coordinates(outlines)))


def _alpha(region: Region, shape: Shape) -> Mask:
    if region.tool == Tool.BRUSH:
        return rle.decode(region.value.rle, shape)
    return _opacity(region.value.png or "", shape)


def _opacity(url: str, shape: Shape) -> Mask:
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])), formats=["PNG"])
        if picture.size != shape[::-1]:
            raise ResultError(f"a bitmask was not drawn on an image of {shape[1]} x {shape[0]}")
        return np.asarray(picture.convert("RGBA").getchannel("A"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ResultError("a bitmask is not a PNG") from error


def _ground(region: Region, scale: Points) -> Outlines:
    value = region.value
    if region.tool in PAINTING:
        return []
    if region.tool == Tool.POLYGON:
        corners = np.reshape(value.points, (-1, 2)) * scale
    elif region.tool == Tool.VECTOR:
        lines = [_curve(*ends) * scale for ends in _segments(value)]
        if not (value.closed and lines):
            # One by one, since the union of lines that cross takes quadratic time and memory.
            strokes = (
                shapely.LineString(line).buffer(LINE_WIDTH / 2, quad_segs=4) for line in lines
            )
            return [stroke for stroke in strokes if not stroke.is_empty]
        corners = np.concatenate(lines)
    elif region.tool == Tool.RECTANGLE:
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        corners = _turned(square * (value.width, value.height), value, scale)
    else:
        angles = np.linspace(0, 2 * np.pi, 8 * CURVE_STEPS)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        corners = _turned(circle * (value.radius_x, value.radius_y), value, scale)
    return [shapely.Polygon(np.vstack([corners, corners[:1]]))] if len(corners) >= 3 else []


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
    if not (start.is_curved or end.is_curved):
        return np.array([(start.x, start.y), (end.x, end.y)])
    leaving = (start.is_curved and start.handle_out) or start
    arriving = (end.is_curved and end.handle_in) or end
    t = np.linspace(0, 1, CURVE_STEPS)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.asarray(weights @ [(point.x, point.y) for point in (start, leaving, arriving, end)])
