"""Where chips are to be cut: drawn from a prior map, or listed in a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import rasterize

from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.map_reading import MapFile
from imagery.masks import NODATA
from imagery.outlines import Outline
from imagery.projection import DEGREES, reproject
from imagery.raster import open_raster
from imagery.sampling import Frame
from imagery.tables import read_rows
from imagery.vectors import Layer, Shapes, read_layer
from label_configs.legend import Legend
from quality_plugins.area import in_proportion

NAME = ("id", "chip", "point", "task", "sample", "name", "file", "image")
CLASS = ("class", "label", "landcover", "cover", "truth")
REGION = ("region", "name", "name_1", "province", "state", "zone", "admin")
POINT = {
    "longitude": ("longitude", "lon", "lng", "long", "x"),
    "latitude": ("latitude", "lat", "y"),
}


@dataclass(frozen=True)
class Spot:
    name: str
    position: tuple[float, float] | None  # Longitude and latitude.
    proposed: int | None = None
    region: str = ""
    place: str = ""
    stratum: int | None = None


@dataclass(frozen=True)
class Strata:
    areas: list[float]  # Square metres.
    classes: list[int]


def listed(path: Path, legend: Legend) -> list[Spot]:
    optional = {"id": NAME, "class": CLASS, "region": ("region",), "place": ("place", "location")}
    spots: dict[str, Spot] = {}
    for line, (x, y, name, said, region, place) in read_rows(path, POINT, optional):
        try:
            position = float(x.replace(",", ".")), float(y.replace(",", "."))
        except ValueError:
            position = math.nan, math.nan
        if not (abs(position[0]) <= 360 and abs(position[1]) <= 90):
            raise ImageryError(
                f"{path}, line {line}: {x!r} and {y!r} are not a longitude and a latitude. "
                "Give them in decimal degrees."
            )
        name = name or _name_at(*position)
        proposed = class_named(said, legend, f"{path}, line {line}") if said else None
        spot = Spot(name, position, proposed, region, place)
        if spots.setdefault(name, spot) != spot:
            raise ImageryError(
                f"{path}, line {line}: {name!r} is two points. Give each its own id."
            )
    if not spots:
        raise ImageryError(f"{path} lists no points. Give it a row for each.")
    return list(spots.values())


def class_named(text: str, legend: Legend, where: str) -> int:
    if (number := legend.number_of(text)) is None:
        raise ImageryError(
            f"{where}: {text!r} is not in the legend. Use one of {', '.join(legend.names)}, "
            "or set legend in terraloop.toml."
        )
    return number


def drawn(
    prior: Path,
    legend: Legend,
    covered: Sequence[Outline],
    regions: Path | None,
    count: int,
    rng: np.random.Generator,
) -> tuple[list[Spot], Strata]:
    """From the part of the map that has imagery, in proportion to each class in each region."""
    with open_raster(prior, is_mask=True) as raster:
        _, imagery = Layer(prior, shapely.polygons(covered), DEGREES, {}).on(raster)
        zones, names = imagery, [""] * len(imagery)
        if regions:
            near, zones = (layer := read_layer(regions)).on(raster)
            names = _region_names(layer)[near].tolist()
    named, classes = sorted(set(names)), len(legend.names)
    numbers, strata = list(map(named.index, names)), classes * len(named)

    def stratify(file: MapFile, window: Window) -> NDArray[np.int32]:
        mapped, zone = file.read(window)[0], _burn(zones, numbers, window)
        is_in = (mapped != NODATA) & (zone >= 0) & (_burn(imagery, [0] * len(imagery), window) == 0)
        return np.where(is_in, zone * classes + mapped, strata)

    frame = Frame([prior], stratify, strata, legend)
    if not any(frame.areas):
        raise ImageryError(f"{prior} has no class where there is imagery. Check that they overlap.")
    points = frame.draw(in_proportion(frame.areas, count), rng)
    centres = raster.grid.place(np.array([(p.column + 0.5, p.row + 0.5) for p in points]))
    positions = reproject(centres, raster.grid.crs, DEGREES).tolist()
    spots = [
        Spot(
            _name_at(x, y),
            (x, y),
            p.stratum % classes,
            named[p.stratum // classes],
            "",
            p.stratum,
        )
        for p, (x, y) in zip(points, positions, strict=True)
    ]
    return spots, Strata(frame.areas, list(range(classes)) * len(named))


def _name_at(longitude: float, latitude: float) -> str:
    """A spreadsheet would take a name that began with a minus for a formula."""
    east, north = "EW"[longitude < 0], "NS"[latitude < 0]
    return f"{east}{abs(longitude):.6f}_{north}{abs(latitude):.6f}"


def _region_names(layer: Layer) -> NDArray[np.str_]:
    if (field := next((name for name in REGION if name in layer.fields), None)) is None:
        raise ImageryError(f"{layer.path} has no field called region or name. Add one.")
    return layer.fields[field].astype(str)


def _burn(shapes: Shapes, values: Sequence[int], window: Window) -> NDArray[np.int32]:
    burnt = np.full((window.height, window.width), -1, np.int32)
    if len(shapes):
        corner = Affine.translation(window.left, window.top)
        rasterize(zip(shapes, values, strict=True), out=burnt, transform=corner)
    return burnt
