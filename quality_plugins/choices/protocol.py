"""What a choice aggregator is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from quality_plugins.choices.votes import Votes
from quality_plugins.errors import QualityError
from quality_plugins.values import Counts, Floats

Snapshot: TypeAlias = dict[str, Any]
"""What `fit` learned about the annotators. It survives a round trip through JSON."""

DIGITS = 9
"""Support that agrees to this many decimals is tied, so that rounding never decides a label."""


@dataclass(frozen=True)
class MergedChoice:
    """One task's label, its support from 0 to 1, and how many people voted."""

    label: int
    confidence: float
    votes: int


@dataclass(frozen=True, eq=False)
class MergedChoices:
    """Labels in the order of `Votes.tasks`, and the share of each person's votes that differ."""

    labels: Counts
    confidence: Floats
    error_rates: Mapping[str, float]


@runtime_checkable
class ChoiceAggregator(Protocol):
    """Subclass this, write `support`, and register under `terraloop.choice_aggregators`."""

    def fit(self, votes: Votes) -> Snapshot:
        """Learn about the annotators. Methods that work task by task inherit this."""
        return {}

    def support(self, votes: Votes, snapshot: Snapshot) -> Floats:
        """(tasks, classes) rows that sum to 1, each from that task's votes and the snapshot alone.

        The snapshot may lack some of the annotators, or be empty. Never reads the truth.
        """

    def merge(self, votes: Votes, snapshot: Snapshot) -> MergedChoices:
        """Give each task its best-supported class. Ties go to the lowest."""
        support = self.support(votes, snapshot).round(DIGITS)
        labels = support.argmax(axis=1)
        wrong = np.bincount(votes.annotator, votes.label != labels[votes.task])
        rates = wrong / np.bincount(votes.annotator)
        return MergedChoices(
            labels=labels,
            confidence=support[np.arange(len(labels)), labels],
            error_rates=dict(zip(votes.annotators, rates.tolist(), strict=True)),
        )

    def merge_one(
        self, answers: Mapping[str, int], classes: int, snapshot: Snapshot
    ) -> MergedChoice:
        """Merge one task's answers by annotator, in time that does not grow with the snapshot."""
        if not answers:
            raise QualityError("the task has no answers: give at least one.")
        votes = Votes.of([0] * len(answers), list(answers), list(answers.values()), classes)
        merged = self.merge(votes, snapshot)
        return MergedChoice(int(merged.labels[0]), float(merged.confidence[0]), len(answers))
