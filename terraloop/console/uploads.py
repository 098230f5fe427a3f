"""Files from an admin's browser. They come in slices, so that no request is large."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from werkzeug.security import safe_join

from campaign.folder import Campaign
from imagery import finding, vectors
from terraloop.errors import UsageError

IMAGERY = "before", "after", "imagery", "photos"
FIELDS = {
    "before": ("Before", "A GeoTIFF, or many images"),
    "after": ("After", "The same place, or the same names"),
    "imagery": ("Imagery", "A GeoTIFF, or many images"),
    "photos": ("Photos", "A folder of sites, or a GLOBE table"),
    "gold": ("Gold", "The truth, to score people on"),
    "labels": ("Labels", "Trusted labels, to train on"),
    "aoi": ("Area of interest", "Polygons that limit the work"),
    "points": ("Points", "A table of where to cut chips"),
    "map": ("Map", "Or classes to draw them from"),
}
MAIN_SUFFIXES = finding.SUFFIXES | vectors.SUFFIXES | {".csv"}  # The rest are their side files.
SLICE = 8 * 2**20
LARGEST_FILE = 2**37
SPARE_BYTES = 2**30  # Of the disk, that uploads leave for answers and models.
ABANDONED_SECONDS = 24 * 3600


def receive(
    campaign: Campaign, upload: str, name: str, start: int, size: int, content: bytes
) -> None:
    """One slice of a file of `size` bytes. `name` starts with the field that it is for."""
    field, *parts = PurePosixPath(name).parts or ("",)
    joined = safe_join(str(_staged(campaign, upload)), name) if "\0" not in name else None
    if field not in FIELDS or not parts or joined is None:
        raise UsageError(f"{name} cannot be a file's name. Rename it.")
    if size > LARGEST_FILE:
        raise UsageError(f"{parts[-1]} is over {LARGEST_FILE >> 30} GB. Use `terraloop add`.")
    if shutil.disk_usage(campaign.folder).free - (size - start) < SPARE_BYTES:
        raise UsageError(f"The server has no room for {parts[-1]}. Free some of its disk.")
    path = Path(joined)
    if start == 0:
        _forget_abandoned(campaign)
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists() or path.stat().st_size < start:
        raise UsageError(f"Part of {parts[-1]} was lost on the way. Upload it again.")
    with path.open("r+b" if start else "wb") as file:
        file.seek(start)
        file.write(content)
    _staged(campaign, upload).touch()


def has_arrived(campaign: Campaign, upload: str) -> bool:
    return _staged(campaign, upload).exists()


@contextmanager
def kept(campaign: Campaign, upload: str) -> Iterator[Path]:
    """Its folder, which stays unless the block fails."""
    folder = campaign.folder / "uploads" / f"{datetime.now(UTC):%Y-%m-%d}-{upload[:8]}"
    folder.parent.mkdir(mode=0o700, exist_ok=True)  # It holds gold.
    _staged(campaign.home, upload).rename(folder)
    try:
        yield folder
    except BaseException as error:
        shutil.rmtree(folder)
        error.args = tuple(str(part).replace(f"{folder}/", "") for part in error.args)
        raise


def chosen(field: Path, *, as_site: bool) -> Path:
    """What the admin chose: a folder, one file with its side files, or several.

    Loose photos, and their masks, are one site, which takes its name from their folder.
    """
    first, *others = paths = list(field.iterdir())
    if first.is_dir() and not others:
        return first
    main = [path for path in paths if path.suffix.lower() in MAIN_SUFFIXES]
    if as_site and first.suffix.lower() != ".csv":
        (site := field / field.parent.name).mkdir()
        for path in paths:
            path.rename(site / path.name)
        return site
    return main[0] if len(main) == 1 else field


def _staged(campaign: Campaign, upload: str) -> Path:
    if not re.fullmatch("[0-9a-f]{32}", upload):
        raise UsageError("That upload is not known. Reload the page, and choose the files again.")
    return campaign.private / "arriving" / upload


def _forget_abandoned(campaign: Campaign) -> None:
    for folder in (campaign.private / "arriving").glob("*"):
        if folder.stat().st_mtime < time.time() - ABANDONED_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
