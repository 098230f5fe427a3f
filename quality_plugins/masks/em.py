"""EM on one tile, with one accuracy per annotator.

Lee, Das Sarma and Parameswaran, "Aggregating Crowdsourced Image Segmentations" (2018). The start,
the stopping rule and the limits are those of crowd-kit's `SegmentationEM`, so the masks are too.
With more than two classes, a mistake is taken to fall evenly on the other classes.
"""

import numpy as np

from quality_plugins.masks.protocol import EMPTY, MaskAggregator, MaskTile, MergedMask, Snapshot
from quality_plugins.masks.votes import Votes, log, lowest_best, one_hot, softmax
from quality_plugins.values import Floats

MAX_ITERATIONS = 10
TOLERANCE = 1e-5


class EM(MaskAggregator):
    def merge(self, tile: MaskTile, classes: int, snapshot: Snapshot = EMPTY) -> MergedMask:
        votes = Votes.of(tile, classes)
        belief = votes.shares
        plurality = one_hot(lowest_best(belief), classes)
        likelihood = _log_likelihood(votes, votes.error_rates(plurality))
        bound = -np.inf
        for _ in range(MAX_ITERATIONS):
            # Each round's posterior is the next one's prior, as in the published algorithm.
            prior, belief = belief, softmax(_log_prior(belief) + likelihood)
            likelihood = _log_likelihood(votes, votes.error_rates(belief))
            previous, bound = bound, _lower_bound(votes, prior, belief, likelihood)
            if bound - previous < TOLERANCE:
                break
        return votes.merged(lowest_best(belief), belief)


def _log_prior(belief: Floats) -> Floats:
    """A class that nobody chose stays impossible, however unreliable the annotators look."""
    return np.where((belief > 0) | ~belief.any(axis=0), log(belief), -np.inf)


def _log_likelihood(votes: Votes, error_rates: Floats) -> Floats:
    """(classes, patterns): the log-probability of each pattern, were each class the truth."""
    right, wrong = log(1 - error_rates), log(error_rates / (votes.classes - 1))
    gain = np.tensordot(right - wrong, votes.ballots, axes=1)
    likelihood: Floats = gain + wrong @ votes.ballots.sum(axis=1)
    return likelihood


def _lower_bound(votes: Votes, prior: Floats, posterior: Floats, likelihood: Floats) -> float:
    """crowd-kit's objective per vote: it counts the prior once a person, and foreground entropy."""
    voters = votes.ballots.sum(axis=(0, 1))
    expected = (posterior * (likelihood + voters * log(prior))).sum(axis=0)
    entropy = -(posterior[1:] * log(posterior[1:])).sum(axis=0) * (voters > 0)
    return float((expected + entropy) @ votes.counts / max(voters @ votes.counts, 1))
