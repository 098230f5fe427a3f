"""A person's score on gold masks: the published K with its tiers, and overlap with intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from quality_plugins.accuracy import Accuracy, as_confusion, confusion, kappa, overlap
from quality_plugins.errors import QualityError
from quality_plugins.values import NODATA, Counts

REFERENCE_PIXELS = 1024 * 1024
Z_95 = 1.959964


class Tier(StrEnum):
    PROFESSIONAL = "professional"
    EXCELLENT = "excellent"
    GOOD = "good"
    ADEQUATE = "adequate"
    AVERAGE = "average"
    UNQUALIFIED = "unqualified"


_FLOORS = {
    Tier.PROFESSIONAL: 0.5,
    Tier.EXCELLENT: 0.475,
    Tier.GOOD: 0.425,
    Tier.ADEQUATE: 0.4,
    Tier.AVERAGE: 0.35,
}


@dataclass(frozen=True)
class GoldScore:
    """`k` is the mean over tiles. The rest is pooled over pixels; the intervals are 95%."""

    tiles: int
    k: float
    tier: Tier
    iou: float
    iou_low: float
    iou_high: float
    f1: float
    f1_low: float
    f1_high: float
    kappa: float


def similarity(answer: ArrayLike, truth: ArrayLike) -> float:
    """K = 100 / (1 + d), where d is the Euclidean distance between two (height, width) masks.

    The published tiers assume 1024 x 1024 pixels, so d is scaled to that area.
    """
    matrix = confusion(answer, truth, classes=NODATA)
    if not matrix.any():
        raise QualityError(
            "every pixel is nodata in the answer or the truth: K needs at least one."
        )
    return _similarity(matrix)


def tier(k: float) -> Tier:
    """The published tier of a mean K. It flatters blank answers where little has changed."""
    return next((name for name, floor in _FLOORS.items() if k > floor), Tier.UNQUALIFIED)


def score_on_gold(confusions: Sequence[ArrayLike]) -> GoldScore:
    """Score one person from one confusion matrix per gold tile. All-nodata tiles do not count."""
    matrices = [matrix for matrix in map(as_confusion, confusions) if matrix.any()]
    if not matrices:
        raise QualityError("there is no gold pixel to score: give at least one gold answer.")
    if len(sizes := {len(matrix) for matrix in matrices}) > 1:
        raise QualityError(f"the gold answers have {sorted(sizes)} classes: use one legend.")
    pooled = np.sum(matrices, axis=0)
    accuracy = Accuracy.of(pooled)
    k = math.fsum(map(_similarity, matrices)) / len(matrices)
    low, high = _iou_interval(matrices)
    return GoldScore(
        tiles=len(matrices),
        k=k,
        tier=tier(k),
        iou=accuracy.iou,
        iou_low=low,
        iou_high=high,
        f1=accuracy.f1,
        f1_low=min(2 * low / (1 + low), accuracy.f1),
        f1_high=max(2 * high / (1 + high), accuracy.f1),
        kappa=kappa(pooled),
    )


def _similarity(matrix: Counts) -> float:
    differing = (1 - matrix.trace() / matrix.sum()) * REFERENCE_PIXELS
    return 100 / (1 + math.sqrt(differing))


def _iou_interval(matrices: Sequence[Counts]) -> tuple[float, float]:
    """Wilson's interval for pooled IoU, with the tile as the unit: its pixels err together.

    The sample size is the one at which a proportion would vary as much as this ratio does. One
    imagined tile, as erratic as a tile can be, keeps a short lucky streak from looking certain.
    """
    hits, unions = np.array(sorted(map(overlap, matrices)), dtype=np.float64).T
    if not unions.any():
        return 0.0, 1.0
    share = float(hits.sum() / unions.sum())
    weights = unions / unions.sum()
    tiles = 1 / float(weights @ weights)
    scatter = float(np.sum((hits - share * unions) ** 2) / (unions @ unions))
    dispersion = scatter / (share * (1 - share)) if 0 < share < 1 else 1.0
    return wilson(share, tiles * tiles / (tiles * dispersion + 1))


def wilson(share: float, size: float) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    pull = Z_95**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(min(centre - reach, share), 0.0), min(max(centre + reach, share), 1.0)
