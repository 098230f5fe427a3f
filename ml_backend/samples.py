"""Labelled tiles to learn from."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imagery.masks import NODATA, Mask, has_objects
from imagery.scene import Pixels


@dataclass(frozen=True)
class Sample:
    pixels: Pixels
    mask: Mask
    weight: float = 1.0  # How far the label is trusted, from 0 to 1.

    @classmethod
    def of(cls, pixels: Pixels, mask: Mask, weight: float = 1.0) -> "Sample":
        """A sample whose mask says nothing where the imagery holds no data."""
        if mask.size == 1:  # One class for the whole tile.
            return cls(pixels, mask, weight)
        return cls(pixels, np.where(pixels.valid, mask, np.uint8(NODATA)), weight)

    @cached_property
    def fingerprint(self) -> str:
        """Of its imagery, whichever file that came from."""
        return hashlib.sha256(self.pixels.bands.tobytes()).hexdigest()[:12]


def count_with_objects(samples: Iterable[Sample]) -> int:
    return sum(has_objects(sample.mask) for sample in samples)


def digest(samples: Iterable[Sample]) -> str:
    hashed = hashlib.sha256()
    for sample in samples:
        hashed.update(f"{sample.fingerprint} {sample.weight}".encode() + sample.mask.tobytes())
    return hashed.hexdigest()[:16]
