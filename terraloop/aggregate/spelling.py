"""Labels and names as people type them."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from imagery.tables import some
from terraloop.aggregate.answers import ChoiceAnswers

GAPS = {"na", "n/a", "#n/a", "nan", "null"}
USUAL_ANSWERS = 5  # per label, from which a label that is used once stands out


def one_spelling_each(answers: ChoiceAnswers) -> ChoiceAnswers:
    """Give each label and person their commonest spelling, and note every change and doubt."""
    label = _commonest([*answers.labels, *answers.gold.values()])
    person = _commonest(answers.annotators)
    labels = [label[name] for name in answers.labels]
    changes = [
        f"{spelling!r} was read as {usual!r}."
        for spelling, usual in (*label.items(), *person.items())
        if spelling != usual
    ]
    return replace(
        answers,
        annotators=[person[name] for name in answers.annotators],
        labels=labels,
        gold={task: label[name] for task, name in answers.gold.items()},
        notes=[*answers.notes, *changes, *_doubts(Counter(labels))],
    )


def _commonest(names: Sequence[str]) -> dict[str, str]:
    counts = Counter(names)
    alike = defaultdict(list)
    for name in sorted(counts):
        alike[_essence(name)].append(name)
    return {name: max(same, key=counts.__getitem__) for same in alike.values() for name in same}


def _essence(name: str) -> str:
    """What is left without letter case, letter width, spacing and a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def _doubts(labels: Counter[str]) -> Iterator[str]:
    for name in sorted(labels):
        if _essence(name) in GAPS:
            yield f"{name!r} counts as a label. If it means no answer, empty those cells."
    rare = sorted(name for name, count in labels.items() if count == 1)
    if rare and labels.total() >= USUAL_ANSWERS * len(labels):
        yield f"Labels used only once, which may be typing errors: {some(rare)}."
