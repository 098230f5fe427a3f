"""Each annotator's agreement with gold, with the others and with themselves.

These are the three measures of Hadi et al. (Scientific Data, 2022). Chance is taken from the
person's own habits, as in Cohen's kappa, so always giving the commonest answer scores 0.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from quality_plugins.choices.votes import UNKNOWN, Indices, Votes


@dataclass(frozen=True)
class Agreement:
    """`kappa` is None where there is nothing to tell by: no comparisons, or a single class."""

    compared: int
    agreed: int
    kappa: float | None

    @classmethod
    def of(cls, said: Indices, reference: Indices) -> Self:
        compared, agreed = len(said), int((said == reference).sum())
        classes = max(said.max(initial=0), reference.max(initial=0)) + 1
        by_chance = int(
            np.bincount(said, minlength=classes) @ np.bincount(reference, minlength=classes)
        )
        room = compared**2 - by_chance
        return cls(compared, agreed, (agreed * compared - by_chance) / room if room else None)


def with_gold(votes: Votes) -> dict[str, Agreement]:
    return _by_annotator(votes, votes.annotator, votes.label, votes.truth[votes.task])


def with_others(votes: Votes) -> dict[str, Agreement]:
    """Against the commonest answer of everyone else, on the tasks where they have just one."""
    return _by_annotator(votes, votes.annotator, votes.label, others_majority(votes))


def with_self(votes: Votes) -> dict[str, Agreement]:
    """Each repeated answer against the same person's previous answer to that task."""
    annotator, previous, label = votes.repeats.T
    return _by_annotator(votes, annotator, label, previous)


def others_majority(votes: Votes) -> Indices:
    """(votes,) the commonest label among the task's other votes, or UNKNOWN if there is a tie."""
    tally = votes.tally()[votes.task]
    tally[np.arange(len(tally)), votes.label] -= 1
    tied = (tally == tally.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return np.where(tied, UNKNOWN, tally.argmax(axis=1)).astype(np.int32)


def _by_annotator(
    votes: Votes, annotator: Indices, said: Indices, reference: Indices
) -> dict[str, Agreement]:
    rows = np.flatnonzero(reference != UNKNOWN)
    rows = rows[np.argsort(annotator[rows])]
    ends = np.bincount(annotator[rows], minlength=len(votes.annotators)).cumsum()
    return {
        name: Agreement.of(said[own], reference[own])
        for name, own in zip(votes.annotators, np.split(rows, ends)[:-1], strict=True)
    }
