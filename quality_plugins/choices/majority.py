from quality_plugins.choices.protocol import ChoiceAggregator, Snapshot
from quality_plugins.choices.votes import Votes
from quality_plugins.values import Floats


class Majority(ChoiceAggregator):
    """The commonest answer wins, and its share of the votes is the confidence."""

    def support(self, votes: Votes, snapshot: Snapshot) -> Floats:
        return votes.tally() / votes.sizes[:, None]
