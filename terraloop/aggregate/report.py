"""What a run found out about the labels and about the people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from quality_plugins.warning_signs import Sign


@dataclass(frozen=True)
class Annotator:
    """`error_rate` is against the merged labels. An agreement is None if nothing measures it."""

    name: str
    answers: int
    error_rate: float
    agreement: Mapping[str, float | None]
    warning_signs: Sequence[Sign]


@dataclass(frozen=True)
class Report:
    output: Path
    method: str
    tasks: int
    gold_tasks: int
    classes: Sequence[str]
    alpha: float | None
    annotators: Sequence[Annotator]
    notes: Sequence[str]
