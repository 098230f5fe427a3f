"""Each person's choices beside those of the others on the same tasks."""

from dataclasses import dataclass

import numpy as np
import scipy

from quality_plugins.choices.votes import Votes


@dataclass(frozen=True)
class Match:
    tasks: int
    observed: float  # The share of the others who agree, on average.
    chance: float
    favourite: int
    favourite_share: float
    favourite_among_others: float

    @property
    def kappa(self) -> float:
        return (self.observed - self.chance) / max(1 - self.chance, 1e-9)


def matches(votes: Votes, fewest: int) -> dict[str, Match]:
    """Of those who share at least `fewest` tasks with someone."""
    is_shared = votes.sizes[votes.task] > 1
    task, person, label = (each[is_shared] for each in (votes.task, votes.annotator, votes.label))
    tally, weight = votes.tally(), 1 / (votes.sizes[task] - 1)
    shape = len(votes.annotators), votes.classes
    own = scipy.sparse.csr_array((np.ones(len(task)), (person, label)), shape).toarray()
    everyone = scipy.sparse.csr_array((weight, (person, task)), (shape[0], len(tally))) @ tally
    others = everyone - scipy.sparse.csr_array((weight, (person, label)), shape).toarray()
    agreeing = np.bincount(person, (tally[task, label] - 1) * weight, shape[0])
    found = {}
    for index in np.flatnonzero(own.sum(axis=1) >= fewest):
        tasks, favourite = own[index].sum(), int(own[index].argmax())
        found[votes.annotators[index]] = Match(
            tasks=int(tasks),
            observed=agreeing[index] / tasks,
            chance=own[index] @ others[index] / tasks**2,
            favourite=favourite,
            favourite_share=own[index, favourite] / tasks,
            favourite_among_others=others[index, favourite] / tasks,
        )
    return found
