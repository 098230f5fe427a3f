import numpy as np

from quality_plugins.masks.protocol import EMPTY, MaskAggregator, MaskTile, MergedMask, Snapshot
from quality_plugins.masks.votes import Votes

QUORUM = 0.6


class Quorum(MaskAggregator):
    """For maps where a false alarm is costly: a class needs both of two votes, or three of five."""

    def merge(self, tile: MaskTile, classes: int, snapshot: Snapshot = EMPTY) -> MergedMask:
        votes = Votes.of(tile, classes)
        shares = votes.shares  # (classes, patterns): pixels with the same votes are one pattern.
        label = np.where(shares.max(axis=0) >= QUORUM, shares.argmax(axis=0), 0)
        return votes.merged(label, shares)
