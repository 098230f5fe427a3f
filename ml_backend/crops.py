"""Random training crops."""

from collections.abc import Sequence

import numpy as np

from imagery.masks import NODATA
from imagery.scene import Pixels
from ml_backend.samples import Sample

TRIM = 0.06  # Of a chip, at most, from each side.
ON_OBJECT = 0.6  # Change is rare, so this share of crops is placed over some.


class Crops:
    """Squares of `side` pixels, turned and mirrored. A smaller tile is padded with nodata."""

    def __init__(
        self, samples: Sequence[Sample], side: int, rng: np.random.Generator, turns: int = 4
    ) -> None:
        self._turns = turns
        self._samples = samples
        self._side = side
        self._rng = rng
        areas = np.array([np.bincount(s.mask.ravel(), minlength=256)[1:NODATA] for s in samples])
        self._classes = np.flatnonzero(areas.any(axis=0)) + 1
        # The root keeps a few large objects from crowding out the many small ones.
        self._weights = np.sqrt(areas[:, self._classes - 1].T).cumsum()

    def draw(self, count: int) -> list[Sample]:
        return [self._cut(*self._place()) for _ in range(count)]

    def _place(self) -> tuple[Sample, int, int]:
        rng = self._rng
        if not (self._classes.size and rng.random() < ON_OBJECT):
            sample = self._samples[int(rng.integers(len(self._samples)))]
            top, left = rng.integers(self._last_corner(sample) + 1)
            return sample, top, left
        drawn = int(np.searchsorted(self._weights, rng.random() * self._weights[-1], "right"))
        kind, index = divmod(drawn, len(self._samples))
        sample = self._samples[index]
        inside = rng.choice(np.flatnonzero(sample.mask == self._classes[kind]))
        corner = divmod(inside, sample.mask.shape[1]) - rng.integers(self._side, size=2)
        top, left = corner.clip(0, self._last_corner(sample))
        return sample, top, left

    def _last_corner(self, sample: Sample) -> np.ndarray[tuple[int, ...], np.dtype[np.int64]]:
        return np.subtract(sample.mask.shape, self._side).clip(0).astype(np.int64)

    def _cut(self, sample: Sample, top: int, left: int) -> Sample:
        turns, mirror = int(self._rng.integers(self._turns)), int(self._rng.choice((1, -1)))
        parts = []
        for array, fill in (
            (sample.pixels.bands, 0),
            (sample.pixels.valid, 0),
            (sample.mask, NODATA),
        ):
            part = array[..., top : top + self._side, left : left + self._side]
            if part.shape[-2:] != (self._side, self._side):
                padding = [(0, 0)] * (part.ndim - 2) + [
                    (0, self._side - n) for n in part.shape[-2:]
                ]
                part = np.pad(part, padding, constant_values=fill)
            parts.append(np.rot90(part, turns, (-2, -1))[..., ::mirror])
        bands, valid, mask = parts
        return Sample(Pixels(bands, valid), mask, sample.weight)


class WholeChips:
    """For a classifier: whole tiles at one size, turned and mirrored, with a little cut off."""

    def __init__(self, samples: Sequence[Sample], side: int, rng: np.random.Generator) -> None:
        self._samples, self._rng = samples, rng
        self._side = min(side, int(np.median([max(s.pixels.valid.shape) for s in samples])))
        # A rare class is drawn more often than it occurs, but not as often as a common one.
        classes = np.array([sample.mask.item() for sample in samples])
        self._weights = (np.bincount(classes)[classes] ** -0.5).cumsum()

    def draw(self, count: int) -> list[Sample]:
        drawn = np.searchsorted(self._weights, self._rng.random(count) * self._weights[-1])
        return [self._cut(self._samples[index]) for index in drawn]

    def _cut(self, sample: Sample) -> Sample:
        rng, pixels = self._rng, sample.pixels
        start, end = rng.uniform(0, TRIM, (2, 2))
        shares = np.linspace(start, 1 - end, self._side, axis=1)
        rows, columns = (
            (along * (length - 1)).round().astype(int)[:: rng.choice((1, -1))]
            for along, length in zip(shares, pixels.valid.shape, strict=True)
        )
        is_turned = rng.random() < 0.5
        part = (..., rows, columns[:, None]) if is_turned else (..., rows[:, None], columns)
        return Sample(Pixels(pixels.bands[part], pixels.valid[part]), sample.mask, sample.weight)
