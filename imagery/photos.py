"""Photos from the ground: which site and direction each shows, and a working copy of it."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image, ImageOps

from imagery.errors import ImageryError

SIDE = 512
MAX_PIXELS = 8192 * 8192  # As decoded. A JPEG is decoded at down to an eighth of its width.
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}
DOWN, UP = "down", "up"
DIRECTIONS = ("north", "south", "east", "west", DOWN, UP)
_NAME = re.compile(
    rf"(?:(.*?)[\s._-]+)?({'|'.join(DIRECTIONS)}|[nsewdu])(?:wards?)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Photo:
    site: str
    direction: str  # Or else what tells it from the site's other photos, which may be nothing.
    source: str  # A path or a URL.
    position: tuple[float, float] | None = None  # Longitude and latitude.

    @property
    def name(self) -> str:
        whole = f"{self.site}_{self.direction}" if self.direction else self.site
        return re.sub(r"[^\w.-]", "_", whole)[:200].lstrip(".")

    @classmethod
    def at(cls, path: Path, root: Path) -> "Photo":
        """`site/north.jpg` or `site_north.jpg`. Any other photo in `root` is a site by itself."""
        folder = "-".join(path.parent.relative_to(root).parts)
        if found := _NAME.fullmatch(path.stem):
            direction = next(name for name in DIRECTIONS if name.startswith(found[2].lower()))
            return cls(folder or found[1] or root.absolute().name, direction, str(path))
        return cls(folder or path.stem, path.stem if folder else "", str(path))


def photos_in(root: Path, suffixes: set[str] = SUFFIXES) -> Iterator[Photo]:
    for path in sorted(root.rglob("[!.]*")):
        if path.suffix.lower() in suffixes and (photo := Photo.at(path, root)).direction != UP:
            yield photo


def copy_path(photo: Photo, folder: Path) -> Path:
    source = photo.source if "://" in photo.source else str(Path(photo.source).resolve())
    return folder / f"{photo.name}.{hashlib.sha256(source.encode()).hexdigest()[:8]}.png"


def save_copy(file: BinaryIO, name: str, path: Path) -> None:
    """Upright, and at most SIDE pixels long. Of its tags, only the position is kept."""
    try:
        with Image.open(file, formats=("JPEG", "PNG", "WEBP")) as picture:
            picture.draft(None, (2 * SIDE, 2 * SIDE))
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            tags = Image.Exif()
            tags[ExifTags.IFD.GPSInfo] = picture.getexif().get_ifd(ExifTags.IFD.GPSInfo)
            picture.thumbnail((SIDE, SIDE))
            upright = ImageOps.exif_transpose(picture).convert("RGB")
    except Image.DecompressionBombError as error:
        raise ImageryError(f"{name} has over {MAX_PIXELS:,} pixels. Save it smaller.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise ImageryError(f"{name} is damaged or is not a photo. Save it as JPEG.") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    upright.save(draft := path.with_suffix(".partial"), "PNG", exif=tags, compress_level=1)
    draft.replace(path)


def position_of(path: Path) -> tuple[float, float] | None:
    with Image.open(path) as picture:
        tags = picture.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    try:
        longitude, latitude = (
            (-1 if tags.get(tag - 1) in ("S", "W") else 1)
            * sum(float(part) / 60**power for power, part in enumerate(tags[tag]))
            for tag in (ExifTags.GPS.GPSLongitude, ExifTags.GPS.GPSLatitude)
        )
    except (KeyError, TypeError, ValueError):
        return None
    return (longitude, latitude) if abs(longitude) <= 180 and 0 < abs(latitude) <= 90 else None
