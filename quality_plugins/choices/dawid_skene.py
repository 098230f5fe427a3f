"""EM with one confusion matrix per annotator, anchored on gold.

Dawid and Skene, "Maximum Likelihood Estimation of Observer Error-Rates Using the EM Algorithm"
(1979). The model trusts whatever people agree on, so a bloc that shares a mistake misleads it.
Where there is gold, it is therefore blended with a vote weighted by accuracy on gold alone, as far
as that predicts the gold better.
"""

from dataclasses import dataclass

import numpy as np

from quality_plugins.choices.calibration import SHARPNESS, calibrate, softmax, tempered
from quality_plugins.choices.confusion import confusion, crowd_counts, vote_weight
from quality_plugins.choices.protocol import ChoiceAggregator, Snapshot
from quality_plugins.choices.votes import UNKNOWN, Votes
from quality_plugins.errors import QualityError
from quality_plugins.values import Floats

GOLD_WEIGHT = 2.0
"""How many inferred labels one known label is worth in a confusion matrix."""

MAX_PARAMETERS = 20_000_000


@dataclass(frozen=True)
class DawidSkene(ChoiceAggregator):
    """The snapshot holds, for each person, the (said, true) log-odds that a vote of theirs adds."""

    iterations: int = 10

    shrinkage: float = 3.0
    """How many answers per class of the crowd's confusion matrix each person's starts from."""

    anchor: float = 0.1
    """The part of each inferred label that stays with the plain vote, so that EM cannot drift."""

    def fit(self, votes: Votes) -> Snapshot:
        if len(votes.annotators) * votes.classes**2 > MAX_PARAMETERS:
            raise QualityError(
                f"{votes.classes} classes are too many to give each of {len(votes.annotators)} "
                "annotators a confusion matrix. Use the majority or credibility method."
            )
        counts, prior = self._estimate(votes)
        evidence = self._evidence(_with_newcomer(counts), crowd_counts(counts))
        sharpness = SHARPNESS
        if (votes.truth != UNKNOWN).any():
            on_gold = _counts(votes, _known(votes))
            sharpness, blend = self._calibrate(votes, counts, on_gold, prior)
            weights = vote_weight(_with_newcomer(on_gold), crowd_counts(on_gold))
            rival = weights[:, None, None] * np.eye(votes.classes)
            evidence, prior = (1 - blend) * evidence + blend * rival, (1 - blend) * prior
        *own, newcomer = evidence.tolist()
        return {
            "annotators": dict(zip(votes.annotators, own, strict=True)),
            "crowd": newcomer,
            "prior": prior.tolist(),
            "sharpness": sharpness,
        }

    def support(self, votes: Votes, snapshot: Snapshot) -> Floats:
        snapshot = snapshot or self.fit(Votes.of([], [], [], votes.classes))
        if len(snapshot["prior"]) != votes.classes:
            raise QualityError(
                f"the snapshot is of {len(snapshot['prior'])} classes and the votes of "
                f"{votes.classes}: fit it again."
            )
        evidence = [snapshot["annotators"].get(n, snapshot["crowd"]) for n in votes.annotators]
        scores = _scores(votes, np.array(evidence), np.array(snapshot["prior"]))
        return tempered(scores, votes.sizes, snapshot["sharpness"])

    def _estimate(self, votes: Votes) -> tuple[Floats, Floats]:
        """Expected (annotators, said, true) counts, and the log of the classes' shares."""
        gold = votes.truth != UNKNOWN
        known = np.eye(votes.classes)[votes.truth[gold]]
        # A lone vote agrees with itself, which says nothing about whoever cast it.
        lone = votes.sizes == 1

        def maximise(belief: Floats) -> tuple[Floats, Floats]:
            belief[lone] = 0
            belief[gold] = known
            shares = belief.sum(axis=0) + 1
            belief[gold] *= GOLD_WEIGHT
            return _counts(votes, belief), shares / shares.sum()

        counts, prior = plain_counts, plain_prior = maximise(votes.tally() / votes.sizes[:, None])
        for _ in range(self.iterations - 1):
            evidence = self._evidence(counts, crowd_counts(counts))
            counts, prior = maximise(softmax(_scores(votes, evidence, np.log(prior))))
            counts += self.anchor * (plain_counts - counts)
            prior += self.anchor * (plain_prior - prior)
        return counts, np.log(prior)

    def _evidence(self, counts: Floats, crowd: Floats) -> Floats:
        return np.log(confusion(counts, crowd, self.shrinkage))

    def _calibrate(
        self, votes: Votes, counts: Floats, on_gold: Floats, prior: Floats
    ) -> tuple[float, float]:
        """Score each gold task with its own answers taken out of their annotators' counts."""
        gold = votes.truth != UNKNOWN
        crowd, crowd_on_gold = crowd_counts(counts), crowd_counts(on_gold)
        model, rival = np.zeros((2, len(votes.tasks), votes.classes))
        rows = np.flatnonzero(gold[votes.task])
        cells = votes.label[rows] * votes.classes + votes.truth[votes.task[rows]]
        for cell in np.unique(cells):
            said, true = divmod(cell, votes.classes)
            alike = rows[cells == cell]
            people, person = np.unique(votes.annotator[alike], return_inverse=True)
            own, own_on_gold = counts[people], on_gold[people]
            own[:, said, true] -= GOLD_WEIGHT
            own_on_gold[:, said, true] -= 1
            task = votes.task[alike]
            np.add.at(model, task, self._evidence(own, crowd)[person, said])
            np.add.at(rival[:, said], task, vote_weight(own_on_gold, crowd_on_gold)[person])
        return calibrate(model[gold] + prior, rival[gold], votes.sizes[gold], votes.truth[gold])


def _known(votes: Votes) -> Floats:
    """(tasks, classes): 1 for the class of a gold task, and all 0 for any other task."""
    indicators: Floats = (votes.truth[:, None] == np.arange(votes.classes)).astype(np.float64)
    return indicators


def _counts(votes: Votes, belief: Floats) -> Floats:
    counts: Floats = (votes.ballots.T @ belief).reshape(-1, votes.classes, votes.classes)
    return counts


def _scores(votes: Votes, evidence: Floats, prior: Floats) -> Floats:
    scores: Floats = votes.ballots @ evidence.reshape(-1, votes.classes)
    scores += prior
    return scores


def _with_newcomer(counts: Floats) -> Floats:
    """One more annotator, who has answered nothing and so gets the crowd's estimates."""
    return np.pad(counts, [(0, 1), (0, 0), (0, 0)])
