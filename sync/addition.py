"""What an admin asks to have added."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from imagery.acquisition import Address


@dataclass(frozen=True)
class Sampling:
    """Where chips are cut. With neither a prior map nor points, the imagery is chips already."""

    prior: Path | None = None
    count: int = 1000
    regions: Path | None = None
    points: Path | None = None
    for_experts: bool = False
    layers: Sequence[Address] = ()


@dataclass(frozen=True)
class Addition:
    sources: Sequence[Address]
    gold: Path | None = None
    labels: Path | None = None
    aoi: Path | None = None
    tile_size: int | None = None
    sampling: Sampling = Sampling()
