"""Tables of choices, as people and spreadsheets save them."""

from pathlib import Path

from imagery.tables import read_rows
from terraloop.aggregate.answers import ChoiceAnswers
from terraloop.errors import UsageError

TASK = ("task", "item", "tile", "chip", "question", "id", "image", "file", "sample", "subject")
ANNOTATOR = ("annotator", "worker", "rater", "coder", "labeler", "labeller", "user", "completedby")
LABEL = ("label", "answer", "choice", "response", "class", "category", "rating", "vote")
ANSWER_COLUMNS = {"task": TASK, "annotator": ANNOTATOR, "label": LABEL}
GOLD_COLUMNS = {"task": TASK, "label": ("truth", "gold", "groundtruth", "truelabel", *LABEL)}


def read_answers(path: Path) -> ChoiceAnswers:
    tasks, annotators, labels, skipped = [], [], [], 0
    for line, (task, annotator, label) in read_rows(path, ANSWER_COLUMNS):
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
    for line, (task, label) in read_rows(path, GOLD_COLUMNS):
        if task and label and gold.setdefault(task, label) != label:
            raise UsageError(
                f"{path}, line {line}: task {task!r} is both {gold[task]!r} and {label!r}. "
                "Keep one row for each task."
            )
    return gold
