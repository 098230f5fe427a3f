"""CSV files that are safe to open in a spreadsheet."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

FORMULA = re.compile(r"(?![+-]?[\d.]+\Z)\s*[=+@-]")


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4f}"
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
