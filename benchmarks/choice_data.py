"""The public sets of real choices that have a truth, as the benchmarks use them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from quality_plugins.choices.votes import UNKNOWN, Votes

# Sets in one family share their tasks, so they are left out together.
FAMILIES = {
    "bluebird": "bluebird",
    "cf": "weather",
    "cf_amt": "weather",
    "dog": "dog",
    "fact_eval": "fact_eval",
    "irrigation_zambia_yesno": "irrigation",
    "product": "product",
    "relevance": "trec",
    "trec": "trec",
    "web": "web",
    "zencrowd_all": "zencrowd",
    "zencrowd_in": "zencrowd",
    "zencrowd_us": "zencrowd",
}


@dataclass(frozen=True, eq=False)
class ChoiceSet:
    """Tasks, annotators and labels are numbered from 0. `truth` is by task, or UNKNOWN."""

    task: np.ndarray
    annotator: np.ndarray
    label: np.ndarray
    truth: np.ndarray
    classes: int

    def votes(self, gold: dict[int, int], rows: np.ndarray | slice = slice(None)) -> Votes:
        columns = self.task[rows], self.annotator[rows], self.label[rows]
        return Votes.of(*columns, self.classes, gold)

    def draw_gold(self, share: float, seed: int) -> dict[int, int]:
        known = np.flatnonzero(self.truth != UNKNOWN)
        drawn = np.random.default_rng(seed).permutation(known)[: round(share * len(known))]
        return {int(task): int(self.truth[task]) for task in drawn}

    def scored(self, gold: dict[int, int]) -> np.ndarray:
        """The tasks that have a truth and were not given away as gold."""
        return np.setdiff1d(np.flatnonzero(self.truth != UNKNOWN), list(gold))


def read_set(data: Path, name: str) -> ChoiceSet:
    answers, known = (
        pd.read_csv(data / "crowd" / name / file, dtype=str)
        for file in ("answers.csv", "truth.csv")
    )
    known = known[known.task.isin(answers.task)]
    task, tasks = pd.factorize(answers.task, sort=True)
    classes = pd.Index(sorted({*answers.label, *known.label}))
    truth = np.full(len(tasks), UNKNOWN)
    truth[tasks.get_indexer(known.task)] = classes.get_indexer(known.label)
    annotator, _ = pd.factorize(answers.annotator, sort=True)
    return ChoiceSet(task, annotator, classes.get_indexer(answers.label), truth, len(classes))


def other_families(name: str, names: list[str]) -> list[str]:
    return [other for other in names if FAMILIES[other] != FAMILIES[name]]


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
