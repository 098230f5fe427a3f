"""The vote weighted by credibility, from Hadi et al. (Scientific Data, 2022)."""

import numpy as np

from quality_plugins.choices.agreement import with_gold
from quality_plugins.choices.protocol import ChoiceAggregator, Snapshot
from quality_plugins.choices.votes import Votes
from quality_plugins.values import Floats


class Credibility(ChoiceAggregator):
    """A vote weighs its annotator's chance-corrected agreement with gold, or 0 if that is less.

    The confidence is the winner's share of the weight. Someone whom gold says nothing about weighs
    the crowd's mean, and a task that has no credible voter goes to its majority.
    """

    def fit(self, votes: Votes) -> Snapshot:
        weights = {
            name: max(agreement.kappa, 0.0)
            for name, agreement in with_gold(votes).items()
            if agreement.kappa is not None
        }
        crowd = float(np.mean(list(weights.values()))) if weights else 0.0
        return {"annotators": weights, "crowd": crowd or 1.0}

    def support(self, votes: Votes, snapshot: Snapshot) -> Floats:
        known, crowd = snapshot.get("annotators", {}), snapshot.get("crowd", 1.0)
        weighted = votes.tally(np.array([known.get(name, crowd) for name in votes.annotators]))
        tally = np.where(weighted.any(axis=1, keepdims=True), weighted, votes.tally())
        shares: Floats = tally / tally.sum(axis=1, keepdims=True)
        return shares
