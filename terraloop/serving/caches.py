"""Keeping the files that can be made again within bounds."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from campaign.folder import Campaign
from sync import sharing

MOST_BYTES = 2 * 2**30  # For a campaign, and again for each of its projects.
BLOCK = 4096  # What even the smallest file takes.
ABANDONED_SECONDS = 3600
FLEETING = sharing.QUEUE, "workers"  # Folders whose files are in use for minutes at most.


def tidy(campaign: Campaign) -> None:
    """Delete what killed processes left behind, and then the oldest of what is over the limit."""
    cache, long_ago = campaign.cache(), time.time() - ABANDONED_SECONDS
    kept = []
    for path, stat in (*_files(cache), *_files(campaign.model_path(0).parent)):
        if path.suffix == ".partial" or path.parent in map(cache.joinpath, FLEETING):
            if stat.st_mtime < long_ago:
                path.unlink(missing_ok=True)
        elif path.is_relative_to(cache):
            kept.append((stat.st_mtime, max(stat.st_size, BLOCK), path))
    total = 0
    for _, size, path in sorted(kept, reverse=True):
        if (total := total + size) > MOST_BYTES:
            path.unlink(missing_ok=True)


def _files(top: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(FileNotFoundError):
                yield Path(folder, name), Path(folder, name).lstat()
