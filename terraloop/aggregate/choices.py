"""Merges choices into a `task,label,confidence` table."""

import re
from pathlib import Path

import numpy as np

from imagery.tables import some, write_table
from quality_plugins import registry
from quality_plugins.alpha import choice_alpha
from quality_plugins.choices import agreement
from quality_plugins.choices.votes import UNKNOWN, Votes
from quality_plugins.warning_signs import Habit, blind_choices, warning_signs
from terraloop.aggregate.answers import ChoiceAnswers
from terraloop.aggregate.report import Annotator, Report
from terraloop.aggregate.spelling import one_spelling_each
from terraloop.errors import UsageError

MOST_CLASSES = 1000


def merge_choices(answers: ChoiceAnswers, method: str, output: Path) -> Report:
    """A gold task's label is its truth, with a confidence of 1."""
    aggregator = registry.load(registry.CHOICES, method)
    answers = one_spelling_each(answers)
    votes, classes = _votes(answers)
    merged = aggregator.merge(votes, aggregator.fit(votes))
    rows = {
        task: (answers.gold[task], 1.0) if task in answers.gold else (classes[label], confidence)
        for task, label, confidence in zip(
            votes.tasks, merged.labels.tolist(), merged.confidence.tolist(), strict=True
        )
    }
    write_table(
        output,
        ["task", "label", "confidence"],
        ((task, *rows[task]) for task in sorted(rows, key=_in_natural_order)),
    )

    timed = warning_signs(Habit(*who, seconds) for who, seconds in answers.seconds.items())
    signs = {name: timed.get(name, []) for name in votes.annotators}
    for name, sign in blind_choices(votes, classes).items():
        signs[name].insert(0, sign)
    measures = {
        "kappa_with_gold": agreement.with_gold(votes),
        "kappa_with_others": agreement.with_others(votes),
        "kappa_with_self": agreement.with_self(votes),
    }
    counts = np.bincount(votes.annotator).tolist()
    return Report(
        output=output,
        method=method,
        tasks=len(votes.tasks),
        gold_tasks=int((votes.truth != UNKNOWN).sum()),
        classes=classes,
        alpha=choice_alpha(votes),
        annotators=[
            Annotator(
                name=name,
                answers=counts[number],
                error_rate=merged.error_rates[name],
                agreement={measure: found[name].kappa for measure, found in measures.items()},
                warning_signs=signs[name],
            )
            for number, name in enumerate(votes.annotators)
        ],
        notes=answers.notes,
    )


def _votes(answers: ChoiceAnswers) -> tuple[Votes, list[str]]:
    tasks, said = set(answers.tasks), set(answers.labels)
    gold = {task: label for task, label in answers.gold.items() if task in tasks}
    if gold and said.isdisjoint(gold.values()) and len(set(gold.values())) > 1:
        raise UsageError(
            f"The gold uses the labels {some(sorted(set(gold.values())))}, and the answers "
            f"{some(sorted(said))}. Spell them the same way."
        )
    classes = sorted({*said, *gold.values()}, key=_in_natural_order)
    if len(classes) > MOST_CLASSES:
        raise UsageError(
            f"There are {len(classes)} different labels, such as {some(classes)}. Check that the "
            f"label column holds choices from at most {MOST_CLASSES} classes, not free text."
        )
    index = {name: number for number, name in enumerate(classes)}
    labels = [index[label] for label in answers.labels]
    known = {task: index[label] for task, label in gold.items()}
    return Votes.of(answers.tasks, answers.annotators, labels, max(len(classes), 2), known), classes


def _in_natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold()), name
