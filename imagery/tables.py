"""Tables: read as people and spreadsheets save them, and written so that one is safe to open."""

import csv
import gzip
import math
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import compress, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from imagery.errors import ImageryError

Columns = Mapping[str, Sequence[str]]
"""The names that each column may go by, the best first. Each may also end in "id" or "name"."""

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # lines
BATCH = 512  # rows
FORMULA = re.compile(r"(?![+-]?[\d.]+\Z)\s*[=+@-]")
_WHOLE = re.compile(r"-?\d+\.0")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, header, rows)


def write_rows(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4f}"
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ImageryError(f"{path} is damaged or is not gzipped. Copy it again.") from error
    except UnicodeDecodeError as error:
        raise ImageryError(
            f"{path} is not UTF-8 text. Unpack it if it is an archive, or save it as CSV UTF-8."
        ) from error


def some(names: Sequence[str]) -> str:
    """A few of the names, for a message."""
    return ", ".join(repr(name[:40]) for name in names[:6]) + (", ..." if names[6:] else "")


def read_rows(
    path: Path, columns: Columns, optional: Columns | None = None
) -> Iterator[tuple[int, Sequence[str]]]:
    """The number and the wanted cells of each row below the header.

    An `optional` column that the table lacks has empty cells.
    """
    for lines, cells in read_columns(path, columns, optional):
        yield from zip(lines, zip(*cells, strict=True), strict=True)


def read_columns(
    path: Path, columns: Columns, optional: Columns | None = None
) -> Iterator[tuple[list[int], list[list[str]]]]:
    """The same, many rows at a time, as their numbers and a list for each column."""
    separator, header_line, header = _find_header(path, columns)
    places = [_place(path, header, names) for names in columns.values()]
    places += [
        _place(path, header, n) if _matches(header, n) else -1 for n in (optional or {}).values()
    ]
    titles, tidy = tuple(_tidy([*header, ""][place]) for place in places), cache(_tidy)
    for lines, rows in _batches(path, separator, header_line, len(header)):
        cells = [
            list(map(tidy, map(itemgetter(place), rows))) if place >= 0 else [""] * len(rows)
            for place in places
        ]
        # Joining files repeats the header, and some tools rule a line of dashes under it.
        if titles[0] in cells[0] or not all(map(str.strip, cells[0], repeat("-"))):
            kept = [r != titles and bool("".join(r).strip("-")) for r in zip(*cells, strict=True)]
            lines, cells = list(compress(lines, kept)), [list(compress(c, kept)) for c in cells]
        yield lines, cells


def _batches(
    path: Path, separator: str, skipped: int, width: int
) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Rows of at least `width` cells, with the line that each begins on."""
    with open_text(path) as file:
        reader = csv.reader(
            islice(file, skipped, None), delimiter=separator, skipinitialspace=True, strict=True
        )
        line, lines, rows = skipped + 1, [], []
        try:
            for row in reader:
                if len(row) != width:
                    if "".join(row[width:]).strip():
                        raise csv.Error(f"it has {len(row)} cells and the header {width}")
                    row += [""] * (width - len(row))
                lines.append(line)
                rows.append(row)
                line = skipped + reader.line_num + 1
                if len(rows) == BATCH:
                    yield lines, rows
                    lines, rows = [], []
        except csv.Error as error:
            raise ImageryError(
                f"{path}, line {line}, cannot be read: {error}. "
                f"Put double quotes round each cell that holds {separator!r}, and close them."
            ) from error
        yield lines, rows


def _find_header(path: Path, columns: Columns) -> tuple[str, int, list[str]]:
    """The separator, the line and the cells of the first row that names every column."""
    with open_text(path) as file:
        lines = [line[: csv.field_size_limit()] for line in islice(file, HEADER_WITHIN)]
    missing = list(columns)
    nearest: list[str] = []
    for number, line in enumerate(lines, 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            lacks = [name for name in columns if not _matches(cells, columns[name])]
            if not lacks:
                return separator, number, cells
            if len(lacks) < len(missing) or not nearest:
                missing, nearest = lacks, cells
    raise ImageryError(
        f"{path} has no column for the {' or '.join(missing)}"
        f"{f' among {some(nearest)}' if nearest else ''}. Give it the header {','.join(columns)}."
    )


def _matches(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """The places of the best of `names` that the header has."""
    words = [re.sub(r"[\W_]", "", cell).casefold() for cell in header]
    for spelling in (name + ending for name in names for ending in ("", "id", "name", "s")):
        if spelling in words:
            return [place for place, word in enumerate(words) if word == spelling]
    return []


def _place(path: Path, header: Sequence[str], names: Sequence[str]) -> int:
    place, *others = _matches(header, names)
    if others:
        raise ImageryError(f"{path} has several columns called {header[place]!r}. Keep one.")
    return place


def _tidy(cell: str) -> str:
    # A column of whole numbers with a gap in it leaves pandas as 1.0, 2.0.
    text = unicodedata.normalize("NFC", cell).strip().lstrip("\ufeff")
    return sys.intern(text.removesuffix(".0") if _WHOLE.fullmatch(text) else text)
