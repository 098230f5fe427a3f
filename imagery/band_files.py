"""Scenes that come as one file for each band, such as Landsat's and Sentinel-2's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from imagery.acquisition import Acquisition
from imagery.raster import open_raster

BY_WAVELENGTH = (
    *("coastal", "blue", "green", "yellow", "red", "rededge", "rededge1", "rededge2", "rededge3"),
    *("nir", "nir08", "nir09", "cirrus", "swir1", "swir16", "swir2", "swir22", "vv", "vh"),
)
_BAND = re.compile(
    rf"(?P<scene>|.*?[_. -])(?:s[rt]_)?(?P<band>b(?:and)?_?\d\d?a?|{'|'.join(BY_WAVELENGTH)})"
    r"(?:_(?P<metres>\d+)m)?",
    re.IGNORECASE,
)
# The numbers of the red, green and blue bands, by how a product's name begins.
SENSORS = {
    r"l[ec]?0?7_|le07|lt0?[45]": (3, 2, 1),
    r"l[co]0?[89]|s2[a-d]?_|t\d\d[a-z]{3}_|hls\.": (4, 3, 2),
}
SAME_GROUND = 0.1  # Of the width. Coarser bands end a little further out.


def band_sets(paths: Iterable[Path]) -> tuple[list[tuple[str, Acquisition]], list[Path]]:
    """The scenes among some files, by name, and the files that belong to none.

    Whatever else is named after such a scene is its quality mask or its preview, and is dropped.
    """
    paths = list(paths)
    groups: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    named = [(found, path) for path in paths if (found := _BAND.fullmatch(path.stem))]
    for found, path in sorted(named, key=lambda pair: int(pair[0]["metres"] or 0)):
        groups[_home(path), found["scene"]].setdefault(found["band"].lower(), path)
    scenes, prefixes = [], defaultdict(list)
    for (folder, prefix), files in groups.items():
        if _show_one_place(list(files.values())):
            name = prefix[:-1] or folder.absolute().name
            scenes.append((name, stacked({band: str(path) for band, path in files.items()}, name)))
            prefixes[folder].append(prefix)
    rest = [path for path in paths if not path.name.startswith(tuple(prefixes[_home(path)]))]
    return scenes, rest


def stacked(files: Mapping[str, str], product: str) -> Acquisition:
    """`files` are by the name of their band, and are put in the order of its wavelength."""
    bands = sorted(files, key=_place)
    numbers = next((n for p, n in SENSORS.items() if re.match(p, product, re.IGNORECASE)), ())
    if {"b02", "b03", "b04"} <= files.keys():  # As only Sentinel-2 spells them.
        numbers = numbers or (4, 3, 2)
    colours = {(n, ""): name for n, name in zip(numbers, ("red", "green", "blue"), strict=False)}
    names = (f"{band} {colours.get(_place(band), '')}".strip() for band in bands)
    return Acquisition(files=tuple(files[band] for band in bands), band_names=tuple(names))


def _place(band: str) -> tuple[int, str]:
    if numbered := re.fullmatch(r"b(?:and)?_?(\d+)(a?)", band):
        return int(numbered[1]), numbered[2]
    return 100 + (*BY_WAVELENGTH, band).index(band), band


def _home(path: Path) -> Path:
    """Sentinel-2 has a folder for each resolution."""
    return path.parents[1] if re.fullmatch(r"R\d+m", path.parent.name) else path.parent


def _show_one_place(paths: Sequence[Path]) -> bool:
    """Otherwise they are chips that are named after the cells of a grid, such as B1 and B2."""
    footprints = []
    for path in paths if len(paths) > 1 else ():
        with open_raster(path) as raster:
            if len(raster.indexes) > 1 or not (footprint := raster.grid.footprint()):
                return False
            footprints.append(footprint)
    return bool(footprints) and all(
        abs(a - b) < SAME_GROUND * (other.east - other.west)
        for other in footprints
        for a, b in zip(footprints[0], other, strict=True)
    )
