"""What a mask aggregator is given, and what it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from quality_plugins.values import Mask

Snapshot: TypeAlias = dict[str, Any]
"""What `fit` learned about the annotators. It survives a round trip through JSON."""

EMPTY: Final[Snapshot] = {}


@dataclass(frozen=True, eq=False)
class MaskTile:
    """One tile's answers by annotator, its truth if it is gold, and what each person was shown."""

    answers: Mapping[str, Mask]
    truth: Mask | None = None
    prelabels: Mapping[str, Mask] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class MergedMask:
    """A label. Where every answer is nodata, so is `mask`, and `confidence` is 0.

    `confidence` is (height, width): the support, from 0 to 1, for the class in `mask`.
    `error_rates` is the share that each person got wrong of the pixels that anyone painted, which
    unlike a share of the whole tile does not shrink with the amount of background.
    """

    mask: Mask
    confidence: NDArray[np.float32]
    error_rates: Mapping[str, float]


@runtime_checkable
class MaskAggregator(Protocol):
    """Register a class under the entry-point group `terraloop.mask_aggregators`."""

    def fit(self, tiles: Iterable[MaskTile], classes: int) -> Snapshot:
        """Learn about the annotators in one pass. Methods that work tile by tile inherit this."""
        return {}

    def merge(self, tile: MaskTile, classes: int, snapshot: Snapshot = EMPTY) -> MergedMask:
        """Merge one tile's answers, whoever is or is not in the snapshot. Never reads the truth."""
