"""Sites of photos, from folders or from a GLOBE Observer table."""

import io
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from imagery import photos
from imagery.acquisition import Acquisition, Address, shown
from imagery.errors import ImageryError
from imagery.matching import Match
from imagery.photo_masks import LABELME
from imagery.photos import DIRECTIONS, UP, Photo
from imagery.tables import read_rows

COPIES = "working-copies"
GLOBE = "data.globe.gov"
NO_PHOTO = {"", "null", "none", "(none)", "nan", "rejected", "pending approval"}
MOST_BYTES = 50 * 2**20
FETCHERS = 4
# GLOBE's exports put "landcovers" or "land covers:" before each name.
PREFIXES = ("landcovers", "landcover", "")

log = logging.getLogger(__name__)


def find_photos(sources: Sequence[Address], copies: Path, hosts: Sequence[str]) -> list[Match]:
    """Each has a working copy in `copies`. One that cannot be fetched is logged and left out."""
    found = [photo for source in map(Path, sources) for photo in photos_at(source)]
    found = [p for p in found if Path(p.source).resolve().parent != copies]
    by_name: dict[str, Photo] = {}
    for photo in found:
        if (other := by_name.setdefault(photo.name.casefold(), photo)).source != photo.source:
            raise ImageryError(
                f"{other.source} and {photo.source} are one view. Remove one of them."
            )
        host = urlsplit(photo.source).netloc if "://" in photo.source else GLOBE
        if not any(fnmatchcase(host.lower(), allowed.lower()) for allowed in (GLOBE, *hosts)):
            raise ImageryError(
                f"Photos are not fetched from {host}. If they should be, add it to imagery.hosts."
            )
    with ThreadPoolExecutor(FETCHERS) as pool:
        matches = list(filter(None, pool.map(lambda p: _copied(p, copies), by_name.values())))
    if not matches:
        raise ImageryError(
            f"{sources[0]} has no photo that can be read. Name a folder of JPEG or PNG files, "
            "or a GLOBE Observer table."
        )
    return matches


def find_labels(matches: Sequence[Match], source: Path) -> dict[str, Path]:
    """Labelme files, or else PNG masks, that are named as the photos are."""
    if not source.is_dir():
        raise ImageryError(f"{source} is not a folder. Name the one that holds the Labelme files.")
    files = list(photos.photos_in(source, {LABELME})) or list(photos.photos_in(source, {".png"}))
    by_name = {file.name.casefold(): Path(file.source) for file in files}
    if found := {
        m.name: by_name[m.name.casefold()] for m in matches if m.name.casefold() in by_name
    }:
        return found
    raise ImageryError(
        f"No file in {source} is named like a photo. Name each so, such as {matches[0].name}.json."
    )


def photos_at(source: Path) -> Iterator[Photo]:
    if not source.exists():
        raise ImageryError(f"{source} does not exist. Check the path.")
    if source.is_dir():
        return photos.photos_in(source)
    if source.suffix.lower() in photos.SUFFIXES:
        return iter([Photo.at(source, source.parent)])
    return _from_table(source)


def _from_table(path: Path) -> Iterator[Photo]:
    def spelt(*names: str) -> list[str]:
        return [prefix + name for name in names for prefix in PREFIXES]

    place = {
        "site": spelt("landcoverid", "site", "id"),
        "latitude": spelt("measurementlatitude", "latitude", "lat"),
        "longitude": spelt("measurementlongitude", "longitude", "lon"),
    }
    directions = [name for name in DIRECTIONS if name != UP]
    links = {d: spelt(f"{d}photourl", f"{d}wardphotourl", d) for d in directions}
    for line, (site, latitude, longitude, *cells) in read_rows(path, place, links):
        position = _position(path, line, longitude, latitude)
        for direction, link in zip(directions, cells, strict=True):
            if link.casefold() not in NO_PHOTO:
                source = link if "://" in link else str(path.parent / link)
                yield Photo(site or f"line-{line}", direction, source, position)


def _position(path: Path, line: int, *cells: str) -> tuple[float, float] | None:
    if any(cell.casefold() in NO_PHOTO for cell in cells):
        return None
    try:
        longitude, latitude = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError as error:
        raise ImageryError(f"{path}, line {line}: {cells} is no position. Give degrees.") from error
    return longitude, latitude


def _copied(photo: Photo, copies: Path) -> Match | None:
    if not (path := photos.copy_path(photo, copies)).exists():
        if "://" not in photo.source:
            with Path(photo.source).open("rb") as file:
                photos.save_copy(file, photo.source, path)
        elif not _fetched(photo.source, path):
            return None
    position = photo.position or photos.position_of(path)
    about = {"site": photo.site, "direction": photo.direction, "position": position}
    return Match(photo.name, (Acquisition.of(path),), by_stem=True, about=about)


def _fetched(url: str, path: Path) -> bool:
    try:
        with httpx.stream("GET", url, timeout=30) as reply:
            content = next(reply.raise_for_status().iter_bytes(MOST_BYTES), b"")
        photos.save_copy(io.BytesIO(content), shown(url), path)
    except (httpx.HTTPError, httpx.InvalidURL, ImageryError) as error:
        is_refused = isinstance(error, httpx.HTTPStatusError)
        cause = f"status {reply.status_code}" if is_refused else type(error).__name__
        log.warning("%s is left out until you add it again: %s", shown(url), cause)
        return False
    return True
