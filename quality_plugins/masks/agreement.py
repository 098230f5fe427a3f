"""Each person's agreement with gold, with the others and with themselves, as Cohen's kappa."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from quality_plugins.accuracy import confusion, kappa
from quality_plugins.masks.independence import untouched
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.masks.votes import Votes, highest_best, one_hot
from quality_plugins.values import Floats, Mask


@dataclass(frozen=True)
class MaskAgreement:
    """Pooled over pixels. None where there is nothing to compare with, or only one class."""

    with_gold: float | None
    with_others: float | None


def agreement(tiles: Iterable[MaskTile], classes: int = 2) -> dict[str, MaskAgreement]:
    """The others speak by majority. Accepted pre-labels are scored on gold, and nowhere else."""
    gold: dict[str, Floats] = defaultdict(lambda: np.zeros((classes, classes)))
    others: dict[str, Floats] = defaultdict(lambda: np.zeros((classes, classes)))
    names: set[str] = set()
    for tile in tiles:
        names.update(tile.answers)
        if tile.truth is not None:
            for name, answer in tile.answers.items():
                gold[name] += confusion(answer, tile.truth, classes)
        own = {name: tile.answers[name] for name in tile.answers.keys() - untouched(tile)}
        if len(own) > 1:
            votes = Votes.of(MaskTile(own), classes)
            tally = votes.ballots.sum(axis=0)
            for name, ballot in zip(votes.annotators, votes.ballots, strict=True):
                rest = tally - ballot
                pixels = one_hot(highest_best(rest), classes) * votes.counts * rest.any(axis=0)
                others[name] += pixels @ ballot.T
    return {name: MaskAgreement(_kappa(gold[name]), _kappa(others[name])) for name in sorted(names)}


def self_agreement(repeats: Iterable[tuple[Mask, Mask]], classes: int = 2) -> float | None:
    """One person's kappa over the tiles that they answered twice."""
    pooled: Floats = np.zeros((classes, classes))
    for first, again in repeats:
        pooled += confusion(again, first, classes)
    return _kappa(pooled)


def _kappa(matrix: Floats) -> float | None:
    classes_used = np.count_nonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    return kappa(matrix) if classes_used > 1 else None
