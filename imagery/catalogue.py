"""Dated scenes, and the pairs that they make."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from imagery.acquisition import Acquisition, Address, file_name, shown
from imagery.bands import Bands, open_bands
from imagery.errors import ImageryError
from imagery.finding import Named, find
from imagery.matching import Match
from imagery.outlines import outlines

# Not TIFFTAG_DATETIME, which says when the file was written.
DATE_TAG = re.compile(r"(acquisition|acquired|sensing)_?(date|time|datetime)?|date(_acquired)?")
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d(?!\d{5}\b))")
_MONTH = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.](\d\d)(?![-_.]?\d)")
_DAY_OR_MONTH_FIRST = re.compile(r"(?<!\d)(\d\d?)[-_./](\d\d?)[-_./]((?:19|20)\d\d)(?!\d)")
_YEAR = re.compile(r"(?<!\d)(19[7-9]\d|20[0-4]\d)(?!\d)")
NEW_GROUND = 0.05  # Of the smaller scene. Less is the margin that neighbouring scenes share.

log = logging.getLogger(__name__)


def new_pairs(sources: Sequence[Address], known: Sequence[Acquisition] = ()) -> list[Match]:
    """The pairs that the scenes at `sources` make, with each other and with `known` ones."""
    found = {a.key: (name, a) for source in sources for name, a in find(source, deep=True)}
    # What was found out about one beside its earlier partner does not hold beside another.
    earlier = {
        a.key: (file_name(a.files[0]).stem, a.model_copy(update={"shift": (0, 0)}))
        for a in known
        if a.taken
    }
    pairs = pair_by_date(list((earlier | found).values()))
    if not (pairs := [pair for pair in pairs if any(d.key in found for d in pair.dates)]):
        raise ImageryError(
            f"No scene in {', '.join(map(shown, sources))} overlaps one of another date. "
            "Add more dated scenes, or give BEFORE and AFTER."
        )
    for key in found.keys() - {each.key for pair in pairs for each in pair.dates}:
        log.warning("%s overlaps no scene of another date, and is left out.", found[key][1].name)
    return pairs


def pair_by_date(scenes: Sequence[Named]) -> list[Match]:
    """Each scene with the latest earlier one of its ground, which may take several."""
    dated = sorted(map(_Dated, scenes), key=lambda scene: (scene.taken, scene.name))
    pairs, counts = [], Counter[str]()
    for later in dated:
        unpaired = later.ground
        for earlier in (scene for scene in reversed(dated) if scene.taken < later.taken):
            turns = round((later.ground.centroid.x - earlier.ground.centroid.x) / 360)
            ground = translate(earlier.ground, 360 * turns)
            if (unpaired & ground).area > NEW_GROUND * min(ground.area, later.ground.area):
                unpaired -= ground
                # The same day may have several pairs. Each is numbered after the first.
                name = f"{earlier.taken}--{later.taken}"
                counts[name] += 1
                name += f".{counts[name]}" * (counts[name] > 1)
                pairs.append(Match(name, (earlier.acquisition, later.acquisition)))
    return pairs


def date_of(name: str, bands: Bands) -> date | None:
    tags, acquisition = bands.rasters[0].tags, bands.acquisition
    clues = [value for tag, value in tags.items() if DATE_TAG.fullmatch(tag.lower())]
    return acquisition.taken or next(_dates([*clues, name, _folder(acquisition)]), None)


def date_in(text: str, *, exact: bool = False) -> date | None:
    """The first. A month, or unless `exact` a year alone, is taken as its first day."""
    for year, _, month, day in _DAY.findall(text):
        with suppress(ValueError):
            return date(int(year), int(month), int(day))
    for first, second, year in _DAY_OR_MONTH_FIRST.findall(text):
        month, day = sorted([int(first), int(second)])
        if month != day <= 12:
            raise ImageryError(
                f"In {text}, either {first} or {second} could be the month. Write it as YYYY-MM-DD."
            )
        with suppress(ValueError):
            return date(int(year), month, day)
    for year, month in _MONTH.findall(text):
        with suppress(ValueError):
            return date(int(year), int(month), 1)
    years = {int(year) for year in _YEAR.findall(text) if int(year) <= datetime.now(UTC).year}
    return date(years.pop(), 1, 1) if len(years) == 1 and not exact else None


class _Dated:
    def __init__(self, scene: Named) -> None:
        self.name, acquisition = scene
        with open_bands(acquisition) as bands:
            (corners,) = outlines(bands.grid, [bands.grid.whole])
            taken = date_of(self.name, bands)
        if corners is None:
            raise ImageryError(
                f"{bands.name} is not georeferenced, so nothing says which scenes it overlaps. "
                "Add it with its partner as BEFORE AFTER, or move it away."
            )
        self.ground: BaseGeometry = shapely.make_valid(shapely.Polygon(corners))
        if taken is None:
            raise ImageryError(
                f"{bands.name} has no date in its tags, its name or its folder's name. "
                "Put one in its name, as YYYY-MM-DD."
            )
        self.taken, self.acquisition = taken, acquisition.model_copy(update={"taken": taken})


def _dates(texts: Sequence[str]) -> Iterator[date]:
    return filter(None, (date_in(text, exact=exact) for exact in (True, False) for text in texts))


def _folder(acquisition: Acquisition) -> str:
    return Path(shown(acquisition.files[0])).parent.name
