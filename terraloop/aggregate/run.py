"""Picks the reader for an input, and keeps the output away from it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from imagery.tables import some
from quality_plugins import choices
from terraloop.aggregate import folder, table
from terraloop.aggregate.answers import ChoiceAnswers, MaskAnswers
from terraloop.aggregate.choices import merge_choices
from terraloop.aggregate.export import read_export
from terraloop.aggregate.export_choices import choices_in
from terraloop.aggregate.export_masks import has_drawings, masks_in
from terraloop.aggregate.masks import LEGEND, merge_masks
from terraloop.aggregate.report import Report
from terraloop.errors import UsageError

DEFAULT_FOR_MASKS = "pooled"


def aggregate(
    source: Path, output: Path, method: str | None, gold: Path | None, question: str | None
) -> Report:
    given = [source, gold] if gold else [source]
    for path in given:
        if not path.exists():
            raise UsageError(f"{path} does not exist. Check the path.")
    answers = _read(source, question)
    if not (answers.tiles if isinstance(answers, MaskAnswers) else answers.labels):
        raise UsageError(
            " ".join(
                [f"{source} holds no answers.", *answers.notes, "Check that it is the right file."]
            )
        )

    if isinstance(answers, ChoiceAnswers):
        if output.is_dir():
            raise UsageError(f"{output} is a folder. Name a file, such as labels.csv.")
        _protect(given, [output])
        answers = _with_gold(answers, gold) if gold else answers
        return merge_choices(answers, method or choices.DEFAULT, output)

    if output.is_file() or output.suffix.lower() == ".csv":
        raise UsageError(
            f"{source} holds masks, which need a folder, not {output}. Name a folder, "
            "or name a Choices control of an export with --question."
        )
    if output.resolve().is_relative_to(source.resolve()):
        raise UsageError(f"{output} is part of the input. Name a folder outside {source}.")
    answers = folder.with_gold(answers, gold) if gold else answers
    written = [
        output,
        output / LEGEND,
        *(output / answers.file_name(task) for task in answers.tiles),
    ]
    _protect([*given, *answers.files], written)
    return merge_masks(answers, method or DEFAULT_FOR_MASKS, output)


def _read(source: Path, question: str | None) -> ChoiceAnswers | MaskAnswers:
    if source.is_dir() or not source.name.lower().endswith((".json", ".json.gz")):
        if question is not None:
            raise UsageError(f"{source} is not a Label Studio export. Leave out --question.")
        return folder.read_folder(source) if source.is_dir() else table.read_answers(source)
    submissions = read_export(source)
    if not submissions:
        raise UsageError(f"{source} holds no annotations. Export it again once there are some.")
    if question is not None:
        controls = sorted({name for each in submissions for name in each.controls})
        if question not in controls:
            raise UsageError(
                f"{source} does not answer {question!r}. Choose from {some(controls)}."
            )
        submissions = [each.only(question) for each in submissions]
    return masks_in(submissions) if has_drawings(submissions) else choices_in(source, submissions)


def _with_gold(answers: ChoiceAnswers, path: Path) -> ChoiceAnswers:
    if path.is_dir():
        raise UsageError(f"{path} is a folder. The gold for choices is a task,label table.")
    gold = table.read_gold(path)
    if gold.keys().isdisjoint(answers.tasks):
        raise UsageError(
            f"{path} has no label for any task that was answered. "
            f"Name its tasks as the answers do, such as {answers.tasks[0]!r}."
        )
    return replace(answers, gold={**answers.gold, **gold})


def _protect(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Compares files rather than names, since links give one file several."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    taken = set(map(identity, inputs))
    for path in outputs:
        if path.resolve().exists() and identity(path.resolve()) in taken:
            raise UsageError(f"{path} is one of the inputs. Name another output.")
