"""Tables of choices, as people and spreadsheets save them."""

from itertools import compress
from pathlib import Path

from imagery.tables import read_columns, read_rows
from terraloop.aggregate.answers import ChoiceAnswers
from terraloop.errors import UsageError

TASK = ("task", "item", "tile", "chip", "question", "id", "image", "file", "sample", "subject")
ANNOTATOR = ("annotator", "worker", "rater", "coder", "labeler", "labeller", "user", "completedby")
LABEL = ("label", "answer", "choice", "response", "class", "category", "rating", "vote")
ANSWER_COLUMNS = {"task": TASK, "annotator": ANNOTATOR, "label": LABEL}
GOLD_COLUMNS = {"task": TASK, "label": ("truth", "gold", "groundtruth", "truelabel", *LABEL)}


def read_answers(path: Path) -> ChoiceAnswers:
    found: list[list[str]] = [[], [], []]
    skipped = 0
    for lines, columns in read_columns(path, ANSWER_COLUMNS):
        if not all(map(all, columns)):
            skipped += _count_unanswered(path, lines, columns)
            columns = [list(compress(column, columns[-1])) for column in columns]
        for whole, column in zip(found, columns, strict=True):
            whole += column
    tasks, annotators, labels = found
    notes = [f"Rows with no label, left out: {skipped}."] if skipped else []
    return ChoiceAnswers(tasks, annotators, labels, notes=notes)


def _count_unanswered(path: Path, lines: list[int], columns: list[list[str]]) -> int:
    count = 0
    for line, task, annotator, label in zip(lines, *columns, strict=True):
        if label and not (task and annotator):
            raise UsageError(
                f"{path}, line {line}: the label {label[:40]!r} has no "
                f"{'annotator' if task else 'task'}. Fill it in, or delete the row."
            )
        count += bool(task and annotator and not label)
    return count


def read_gold(path: Path) -> dict[str, str]:
    gold: dict[str, str] = {}
    for line, (task, label) in read_rows(path, GOLD_COLUMNS):
        if task and label and gold.setdefault(task, label) != label:
            raise UsageError(
                f"{path}, line {line}: task {task!r} is both {gold[task]!r} and {label!r}. "
                "Keep one row for each task."
            )
    return gold
