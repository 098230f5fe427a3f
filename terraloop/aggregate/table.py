"""Tables of choices, as people and spreadsheets save them."""

import csv
import re
import sys
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from terraloop.aggregate.answers import ChoiceAnswers, open_text, some
from terraloop.errors import UsageError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # lines

# Where a table has several of these, the earliest wins. Each may also end in "id" or "name".
TASK = ("task", "item", "tile", "chip", "question", "id", "image", "file", "sample", "subject")
ANNOTATOR = ("annotator", "worker", "rater", "coder", "labeler", "labeller", "user", "completedby")
LABEL = ("label", "answer", "choice", "response", "class", "category", "rating", "vote")
ANSWER_COLUMNS = {"task": TASK, "annotator": ANNOTATOR, "label": LABEL}
GOLD_COLUMNS = {"task": TASK, "label": ("truth", "gold", "groundtruth", "truelabel", *LABEL)}

Columns = Mapping[str, Sequence[str]]


def read_answers(path: Path) -> ChoiceAnswers:
    tasks, annotators, labels, skipped = [], [], [], 0
    for line, (task, annotator, label) in _rows(path, ANSWER_COLUMNS):
        if not label:
            skipped += bool(task and annotator)
        elif not (task and annotator):
            raise UsageError(
                f"{path}, line {line}: the label {label[:40]!r} has no "
                f"{'annotator' if task else 'task'}. Fill it in, or delete the row."
            )
        else:
            tasks.append(task)
            annotators.append(annotator)
            labels.append(label)
    notes = [f"Rows with no label, left out: {skipped}."] if skipped else []
    return ChoiceAnswers(tasks, annotators, labels, notes=notes)


def read_gold(path: Path) -> dict[str, str]:
    gold: dict[str, str] = {}
    for line, (task, label) in _rows(path, GOLD_COLUMNS):
        if task and label and gold.setdefault(task, label) != label:
            raise UsageError(
                f"{path}, line {line}: task {task!r} is both {gold[task]!r} and {label!r}. "
                "Keep one row for each task."
            )
    return gold


def _rows(path: Path, columns: Columns) -> Iterator[tuple[int, list[str]]]:
    """The number and the wanted cells of each row below the header."""
    separator, header_line, header = _find_header(path, columns)
    places = [_place(path, header, names) for names in columns.values()]
    titles, tidy = [_tidy(header[place]) for place in places], cache(_tidy)
    with open_text(path) as file:
        reader = csv.reader(
            islice(file, header_line, None), delimiter=separator, skipinitialspace=True, strict=True
        )
        line = header_line + 1
        try:
            for row in reader:
                if len(row) != len(header):
                    if "".join(row[len(header) :]).strip():
                        raise csv.Error(f"it has {len(row)} cells and the header {len(header)}")
                    row += [""] * (len(header) - len(row))
                cells = [tidy(row[place]) for place in places]
                # Joining files repeats the header, and some tools rule a line of dashes under it.
                if cells != titles and "".join(cells).strip("-"):
                    yield line, cells
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            raise UsageError(
                f"{path}, line {line}, cannot be read: {error}. "
                f"Put double quotes round each cell that holds {separator!r}, and close them."
            ) from error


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
    raise UsageError(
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
        raise UsageError(f"{path} has several columns called {header[place]!r}. Keep one.")
    return place


def _tidy(cell: str) -> str:
    # A column of whole numbers with a gap in it leaves pandas as 1.0, 2.0.
    text = unicodedata.normalize("NFC", cell).strip().lstrip("\ufeff")
    return sys.intern(text.removesuffix(".0") if re.fullmatch(r"-?\d+\.0", text) else text)
