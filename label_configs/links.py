"""The image addresses in a task's data."""

import re
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote

UPLOAD_PREFIX = re.compile(r"(?<=upload/)(\d+/)[0-9a-f]{8}-")
PLAIN_NAME = re.compile(r"\w[\w .,()+=@-]{0,150}")


def file_name(link: str) -> PurePosixPath:
    """As it was before Label Studio had it. Empty if it would not be safe as a file's name."""
    address, _, query = link[:2000].partition("?")
    # Local storage serves files as /data/local-files/?d=folder/name.png.
    path = parse_qs(query).get("d", [unquote(address)])[0]
    name = PurePosixPath(UPLOAD_PREFIX.sub(r"\1", path)).name
    is_safe = PLAIN_NAME.fullmatch(name) and not link.startswith("data:")
    return PurePosixPath(name if is_safe else "")
