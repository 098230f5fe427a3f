"""Maps as cloud-optimised GeoTIFF: a band of classes, a band of confidence, and maybe more."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import rasterio
import rasterio.shutil
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from imagery.ahead import ahead
from imagery.errors import ImageryError
from imagery.grid import Grid
from imagery.masks import NODATA
from imagery.raster import CLASS_BAND, GDAL_OPTIONS, open_raster
from imagery.vector_masks import is_background

CONFIDENCE_BAND = "confidence"
LEGEND_TAG, INPUTS_TAG = "LEGEND", "INPUTS"
COLOURS = ("#ff00ff", "#1f78b4", "#33a02c", "#ff7f00", "#e31a1c", "#6a3d9a", "#b15928")
COG = {"compress": "deflate", "level": 1, "resampling": "nearest", "bigtiff": "if_safer"}
# GDAL would spend half of a COG's time on compressing a draft of its overviews.
DRAFTS = {"COG_TMP_COMPRESSION": "PACKBITS"}

Strip = NDArray[np.uint8]
"""Whole rows as (bands, rows, width): class numbers, then percentages that are 0 for no data."""


@dataclass(frozen=True)
class MapSpec:
    grid: Grid
    legend: Sequence[str]
    more_bands: Sequence[str] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    colours: Sequence[str] = ()  # As #rrggbb.
    codes: Sequence[int] = ()

    @property
    def values(self) -> list[int]:
        """What each class is saved as. Two are 0 and 255, so that any viewer shows them."""
        if self.codes:
            return list(self.codes)
        return [0, 255] if len(self.legend) == 2 else list(range(len(self.legend)))

    @property
    def is_wide(self) -> bool:
        """Whether its codes need 16 bits. Among codes of 8, 255 would be read as no data."""
        return max(self.codes, default=0) >= NODATA


@dataclass(frozen=True)
class Map:
    name: str
    spec: MapSpec
    strips_from: Callable[[int], Iterable[Strip]]  # From the one of that index on.
    inputs: object  # Its repr stands for all that the strips depend on.
    copies: Path | None = None  # A folder that may keep it, for when it is asked for again.


def write_map(path: Path, made: Map) -> None:
    """The file appears whole, and is left alone if it has this map already.

    Strips are kept in a hidden folder as they come, so that a run that was stopped can go on.
    """
    digest = hashlib.sha256(repr((made.spec, made.spec.grid.transform[:], made.inputs)).encode())
    spec = replace(made.spec, tags={**made.spec.tags, INPUTS_TAG: digest.hexdigest()[:32]})
    with suppress(ImageryError), open_raster(path) as earlier:
        if earlier.tags.get(INPUTS_TAG) == spec.tags[INPUTS_TAG]:
            return
    parts = _parts_folder(path, spec.tags[INPUTS_TAG])
    copy = made.copies and made.copies / f"{spec.tags[INPUTS_TAG]}.tif"
    if not (copy and _is_copied(copy, parts / "map")):
        with rasterio.Env(**GDAL_OPTIONS, **DRAFTS), _unwritable(path):
            _assemble(parts, made, spec)
        if copy:
            _is_copied(parts / "map", copy)
    (parts / "map").replace(path)
    path.with_name(f"{path.name}.aux.xml").write_bytes(_palette(spec))
    shutil.rmtree(parts)


def _assemble(parts: Path, made: Map, spec: MapSpec) -> None:
    done = len(list(parts.glob("*.tif")))
    with closing(ahead(made.strips_from(done))) as strips:
        for index, strip in enumerate(strips, done):
            _write_part(parts / f"{index:06}.tif", strip, spec)
    (parts / "mosaic").write_bytes(_mosaic(sorted(parts.glob("*.tif")), spec))
    rasterio.shutil.copy(parts / "mosaic", parts / "map", "COG", num_threads="all_cpus", **COG)


def _is_copied(source: Path, target: Path) -> bool:
    """Whole or not at all. A copy is only a saving, so one that fails is no error."""
    with suppress(OSError):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target.with_suffix(f".{os.getpid()}.partial")).replace(target)
        return True
    return False


def _parts_folder(path: Path, digest: str) -> Path:
    parts = path.absolute().with_name(f".{path.name}.unfinished")
    if parts.exists() and not (parts / digest).exists():
        shutil.rmtree(parts)
    parts.mkdir(parents=True, exist_ok=True)
    (parts / digest).touch()
    return parts


def _write_part(path: Path, strip: Strip, spec: MapSpec) -> None:
    count, height, width = strip.shape
    draft = path.with_suffix(".partial")
    layout = {
        "compress": "zstd",
        "zstd_level": 1,
        "interleave": "band",
        "photometric": "minisblack",
    }
    layout |= {"tiled": True, "blockxsize": 512, "blockysize": 128}
    dtype = "uint16" if spec.is_wide else "uint8"
    with rasterio.open(draft, "w", "GTiff", width, height, count, dtype=dtype, **layout) as file:
        file.write(np.array(spec.values, dtype).take(strip[0]), 1)
        file.write(strip[1:], list(range(2, count + 1)))
        file.update_tags(has_gaps=int(not strip[1].all()))
    draft.replace(path)


def _mosaic(parts: Sequence[Path], spec: MapSpec) -> bytes:
    """A GDAL virtual raster of the parts, one under another."""
    grid, places, has_gaps = spec.grid, [0], False
    for part in parts:
        with rasterio.open(part) as file:
            places.append(places[-1] + file.height)
            has_gaps |= file.tags()["has_gaps"] == "1"
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    if grid.crs:
        SubElement(root, "SRS").text = grid.crs.to_wkt()
    if not grid.is_plain:
        SubElement(root, "GeoTransform").text = ",".join(map(repr, grid.transform.to_gdal()))
    legend = json.dumps(dict(zip(spec.values, spec.legend, strict=True)))
    metadata = SubElement(root, "Metadata")
    for key, value in {LEGEND_TAG: legend, **spec.tags}.items():
        SubElement(metadata, "MDI", key=key).text = value

    def add_band(parent: Element, number: int, depth: str = "Byte") -> Element:
        band = SubElement(parent, "VRTRasterBand", dataType=depth)
        for part, top, bottom in zip(parts, places, places[1:], strict=False):
            source = SubElement(band, "SimpleSource")
            SubElement(source, "SourceFilename", relativeToVRT="1").text = part.name
            SubElement(source, "SourceBand").text = str(number)
            size = {"xOff": "0", "xSize": str(grid.width), "ySize": str(bottom - top)}
            SubElement(source, "SrcRect", size, yOff="0")
            SubElement(source, "DstRect", size, yOff=str(top))
        return band

    for number, name in enumerate([CLASS_BAND, CONFIDENCE_BAND, *spec.more_bands], 1):
        band = add_band(root, number, "UInt16" if spec.is_wide else "Byte")
        SubElement(band, "Description").text = name
    if has_gaps:
        add_band(SubElement(root, "MaskBand"), 2)
    return tostring(root)


def _palette(spec: MapSpec) -> bytes:
    """GDAL's sidecar of names and colours, which a TIFF of several bands cannot hold."""
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    names, table = SubElement(band, "CategoryNames"), SubElement(band, "ColorTable")
    SubElement(band, "ColorInterp").text = "Palette"
    colours = spec.colours or ["#000000", *islice(cycle(COLOURS), len(spec.legend) - 1)]
    classes = dict(zip(spec.values, zip(spec.legend, colours, strict=True), strict=True))
    for value in range(max(classes) + 1):
        name, colour = classes.get(value, ("", ""))
        SubElement(names, "Category").text = name
        is_clear = not name or (name == spec.legend[0] and is_background(name))
        parts = [*bytes.fromhex(colour[1:] or "000000"), 0 if is_clear else 255]
        SubElement(table, "Entry", {f"c{n}": str(part) for n, part in enumerate(parts, 1)})
    return tostring(root)


@contextmanager
def _unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except (RasterioError, CPLE_BaseError) as error:
        raise ImageryError(
            f"Cannot write {path} ({error}). Check the free disk space, and run this again."
        ) from error


def numbered_legend(classes: int) -> list[str]:
    return ["No change", "Changed"] if classes == 2 else [f"Class {n}" for n in range(classes)]
