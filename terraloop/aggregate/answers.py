"""What the readers make of a table, a folder or an export."""

import gzip
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from quality_plugins.masks.protocol import MaskTile
from terraloop.errors import UsageError


@dataclass(frozen=True)
class ChoiceAnswers:
    """Three columns, oldest answer first. `seconds` is by task and annotator."""

    tasks: Sequence[str]
    annotators: Sequence[str]
    labels: Sequence[str]
    gold: Mapping[str, str] = field(default_factory=dict)
    seconds: Mapping[tuple[str, str], float] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class MaskAnswers:
    """Tiles are read when they are needed, so that one at a time is in memory."""

    tiles: Mapping[str, Callable[[], MaskTile]]
    legend: Sequence[str]  # from the background, 0
    files: Sequence[Path] = ()
    seconds: Mapping[tuple[str, str], float] = field(default_factory=dict)
    notes: Sequence[str] = ()


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UsageError(f"{path} is damaged or is not gzipped. Copy it again.") from error
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 text. Unpack it if it is an archive, or save it as CSV UTF-8."
        ) from error


def some(names: Sequence[str]) -> str:
    """A few of the names, for a message."""
    return ", ".join(repr(name[:40]) for name in names[:6]) + (", ..." if names[6:] else "")
