from quality_plugins.masks.protocol import EMPTY, MaskAggregator, MaskTile, MergedMask, Snapshot
from quality_plugins.masks.votes import Votes, highest_best


class Majority(MaskAggregator):
    """A pixel has changed if at least half say so. With more classes, the commonest wins."""

    def merge(self, tile: MaskTile, classes: int, snapshot: Snapshot = EMPTY) -> MergedMask:
        votes = Votes.of(tile, classes)
        return votes.merged(highest_best(votes.shares), votes.shares)
