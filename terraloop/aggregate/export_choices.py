"""The choices in a Label Studio export."""

from collections.abc import Sequence
from pathlib import Path

from imagery.tables import some
from terraloop.aggregate.answers import ChoiceAnswers
from terraloop.aggregate.export import Submission
from terraloop.errors import UsageError


def choices_in(source: Path, submissions: Sequence[Submission]) -> ChoiceAnswers:
    """Several ticks in one control are one label, such as "Cloud + Haze"."""
    ticks = [_ticks(each) for each in submissions]
    questions = sorted({control for ticked in ticks for control in ticked})
    if not questions:
        raise UsageError(
            f"{source} holds no choices, and nothing drawn on an image. Export a project that has "
            "Choices, or a brush, bitmask, polygon, vector, rectangle or ellipse tag."
        )
    if len(questions) > 1:
        raise UsageError(f"The export answers {some(questions)}. Choose one with --question.")
    labelled = [
        (each, " + ".join(sorted(ticked[questions[0]])))
        for each, ticked in zip(submissions, ticks, strict=True)
        if ticked
    ]
    votes = [(each, label) for each, label in labelled if not each.is_truth]
    blank = len(submissions) - len(labelled)
    return ChoiceAnswers(
        tasks=[each.task for each, _ in votes],
        annotators=[each.annotator for each, _ in votes],
        labels=[label for _, label in votes],
        gold={each.task: label for each, label in labelled if each.is_truth},
        seconds={(each.task, each.annotator): each.seconds for each, _ in votes if each.seconds},
        notes=[f"Annotations with no choice, left out: {blank}."] if blank else [],
    )


def _ticks(submission: Submission) -> dict[str, set[str]]:
    """The choices about the whole task, by control. Those about one region carry a size."""
    ticks = {
        control: {
            str(choice)
            for item in items
            if isinstance(item.get("choices"), list) and "original_width" not in item
            for choice in item["choices"]
            if choice not in ("", None)
        }
        for control, items in submission.controls.items()
    }
    return {control: ticked for control, ticked in ticks.items() if ticked}
