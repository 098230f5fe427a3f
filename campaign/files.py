"""Files that other processes may be reading."""

import secrets
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """The file appears whole or not at all, however many write it at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
