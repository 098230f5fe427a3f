"""The default: a vote weighted by each person's confusion matrix, pooled over tiles.

The model is that of Dawid and Skene (1979); `jury` adapts it to masks. A person's record is the
crowd's prior, plus their gold, plus their agreement with the others. Agreement is worth a few
tiles however much of it there is, so no clique can outweigh gold.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Self

import numpy as np

from quality_plugins.errors import QualityError
from quality_plugins.masks.independence import untouched, vote_sizes
from quality_plugins.masks.jury import Jury, tiles_in
from quality_plugins.masks.protocol import EMPTY, MaskAggregator, MaskTile, MergedMask, Snapshot
from quality_plugins.masks.votes import Votes, distinct, named_answers, one_hot, softmax
from quality_plugins.runs import runs
from quality_plugins.values import NODATA, Floats, Mask, as_masks

STRANGER_ACCURACY = 0.86  # an IoU of 0.75
PRIOR_TILES = 8
AGREEMENT_TILES = 4
ROUNDS = 2
THRESHOLDS = np.linspace(0.35, 0.75, 9)
THRESHOLD_SPREAD = 0.2  # the prior's standard deviation
GOLD_SHARPNESS = 10  # log-likelihood per unit of IoU on one gold tile


@dataclass(frozen=True, eq=False)
class _Tally:
    """All that is kept of a tile."""

    annotators: Sequence[str]
    accepted: set[str]
    patterns: Mask  # (annotators, patterns)
    counts: Floats  # (patterns,)
    truth: Mask | None = None  # (patterns,)

    @classmethod
    def of(cls, tile: MaskTile, classes: int) -> Self:
        named = named_answers(tile)
        if tile.truth is not None:
            named["the truth"] = tile.truth
        values, lengths = runs(as_masks(named, classes))
        patterns, index = distinct(list(values), classes)
        counts = np.bincount(index, lengths).astype(np.float64)
        truth = None if tile.truth is None else patterns[-1]
        annotators = sorted(tile.answers)
        return cls(annotators, untouched(tile), patterns[: len(annotators)], counts, truth)

    def jury(self, classes: int, snapshot: Snapshot) -> Jury:
        crowd = snapshot["crowd"] if snapshot else _stranger(classes)
        if len(crowd) != classes:
            raise QualityError(
                f"the snapshot was fitted on {len(crowd)} classes, not {classes}: fit it again."
            )
        people = [snapshot.get("annotators", {}).get(name, {}) for name in self.annotators]
        sizes = vote_sizes(
            self.patterns,
            [name in self.accepted for name in self.annotators],
            # Without gold there is no better guess at the truth than the commonest drawing.
            discount_copies=any(person.get("met_gold") for person in people),
        )
        records = np.array([person.get("record", crowd) for person in people])
        return Jury(one_hot(self.patterns, classes), self.counts, sizes, records)


@dataclass(frozen=True)
class Pooled(MaskAggregator):
    threshold: float = 0.45
    """The share of the weight that paints a pixel, until gold shows a better one."""

    tile_weight: float = 8.0
    """How many tiles of a person's record their showing on the tile in hand is worth."""

    def fit(self, tiles: Iterable[MaskTile], classes: int) -> Snapshot:
        tallies = [_Tally.of(tile, classes) for tile in tiles if tile.answers]
        gold = [(tally, tally.truth) for tally in tallies if tally.truth is not None]
        work = [tally for tally in tallies if tally.truth is None and len(tally.annotators) > 2]

        on_gold = _pool(
            (name, matrix, 1.0)
            for tally, truth in gold
            for name, matrix in zip(
                tally.annotators, tally.jury(classes, EMPTY).confusions(truth), strict=True
            )
        )
        snapshot = _snapshot(on_gold, {}, classes)
        for _ in range(ROUNDS):
            snapshot = _snapshot(on_gold, _pool(_agreement(work, classes, snapshot)), classes)
        return snapshot | {"threshold": self._tune_threshold(gold, classes, snapshot)}

    def merge(self, tile: MaskTile, classes: int, snapshot: Snapshot = EMPTY) -> MergedMask:
        votes = Votes.of(tile, classes)
        tally = _Tally(votes.annotators, untouched(tile), votes.patterns, votes.counts)
        jury = tally.jury(classes, snapshot).heard(self.tile_weight)
        threshold = snapshot.get("threshold", self.threshold)
        return votes.merged(jury.label(threshold), jury.posterior(threshold))

    def _tune_threshold(
        self, gold: Sequence[tuple[_Tally, Mask]], classes: int, snapshot: Snapshot
    ) -> float:
        """Crowds share a bias, such as generous outlines, that only gold can show."""
        ious = []
        for tally, truth in gold:
            jury = tally.jury(classes, snapshot).heard(self.tile_weight)
            labels = np.stack([jury.label(threshold) for threshold in THRESHOLDS])
            pixels = tally.counts * (truth != NODATA) * (tally.patterns != NODATA).any(axis=0)
            hits = ((labels == truth) & (truth > 0)) @ pixels
            union = (labels > 0) @ pixels + (truth > 0) @ pixels - hits
            ious.append(np.where(union > 0, hits / union.clip(1), 1))
        gain = np.sum(ious, axis=0)
        if np.ptp(gain) == 0:
            return self.threshold
        prior = -(((THRESHOLDS - self.threshold) / THRESHOLD_SPREAD) ** 2) / 2
        return round(float(softmax(GOLD_SHARPNESS * gain + prior) @ THRESHOLDS), 6)


def _stranger(classes: int) -> Floats:
    """The record of someone about whom, and about whose crowd, nothing is known."""
    record: Floats = np.full((classes, classes), (1 - STRANGER_ACCURACY) / (classes - 1))
    np.fill_diagonal(record, STRANGER_ACCURACY)
    record *= PRIOR_TILES / tiles_in(record)
    return record


def _agreement(
    tallies: Iterable[_Tally], classes: int, snapshot: Snapshot
) -> Iterable[tuple[str, Floats, float]]:
    for tally in tallies:
        jury = tally.jury(classes, snapshot)
        if jury.quorate:
            showings = jury.confusions(jury.label(0.5))
            yield from zip(tally.annotators, showings, jury.sizes, strict=True)


def _pool(showings: Iterable[tuple[str, Floats, float]]) -> dict[str, Floats]:
    """Sum weighted pixel matrices by person, in tiles. A speck of change is not a whole tile."""
    sized = [(name, matrix, weight, float(tiles_in(matrix))) for name, matrix, weight in showings]
    typical = median([pixels for *_, pixels in sized if pixels] or [1.0])
    records: dict[str, list[Floats]] = defaultdict(list)
    for name, matrix, weight, pixels in sized:
        records[name].append(matrix * weight / max(pixels, typical))
    return {name: np.sum(matrices, axis=0) for name, matrices in records.items()}


def _snapshot(
    on_gold: Mapping[str, Floats], agreement: Mapping[str, Floats], classes: int
) -> Snapshot:
    records = {name: np.zeros((classes, classes)) for name in sorted({*on_gold, *agreement})}
    for name, matrix in on_gold.items():
        records[name] += matrix
    for name, matrix in agreement.items():
        records[name] += matrix * AGREEMENT_TILES / (AGREEMENT_TILES + tiles_in(matrix))
    crowd = _stranger(classes) + sum(records.values()) / max(len(records), 1)
    crowd *= PRIOR_TILES / tiles_in(crowd)
    return {
        "crowd": crowd.tolist(),
        "annotators": {
            name: {"record": (crowd + record).tolist(), "met_gold": name in on_gold}
            for name, record in records.items()
        },
    }
