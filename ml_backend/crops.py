"""Random training crops."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from imagery.masks import NODATA, Mask
from imagery.scene import Pixels
from ml_backend.network import STRIDE
from ml_backend.samples import Sample

Images = NDArray[np.float32]

LARGEST = 96
ON_CHANGE = 0.6  # Change is rare, so this share of crops is placed over some.
JITTER = 0.15  # Of contrast and brightness, in standard deviations, for each date apart.


class Crops:
    def __init__(
        self,
        samples: Sequence[Sample],
        standardise: Callable[[Pixels], Images],
        rng: np.random.Generator,
    ) -> None:
        self._samples = samples
        self._standardise = standardise
        self._rng = rng
        typical = np.median([min(sample.mask.shape) for sample in samples])
        self._side = min(LARGEST, max(2, round(typical / STRIDE)) * STRIDE)
        # The root keeps a few large objects from crowding out the many small ones.
        self._weights = np.cumsum([np.sqrt(np.count_nonzero(s.mask == 1)) for s in samples])

    def batch(self, size: int) -> tuple[Images, Mask]:
        """(size, dates, bands, side, side) images, and their masks."""
        crops = [self._turned(*self._cut(*self._place())) for _ in range(size)]
        images = np.stack([image for image, _ in crops])

        def noise(overall: float, by_band: float) -> Images:
            shape = (*images.shape[:3], 1, 1)
            common = self._rng.standard_normal((*shape[:2], 1, 1, 1), np.float32)
            own = self._rng.standard_normal(shape, np.float32)
            return np.asarray(JITTER * (overall * common + by_band * own), np.float32)

        return images * (1 + noise(1, 1 / 3)) + noise(1.5, 0.5), np.stack([m for _, m in crops])

    def _place(self) -> tuple[Sample, int, int]:
        rng = self._rng
        on_change = self._weights[-1] > 0 and rng.random() < ON_CHANGE
        if on_change:
            index = np.searchsorted(self._weights, rng.random() * self._weights[-1], "right")
            sample = self._samples[int(index)]
        else:
            sample = self._samples[int(rng.integers(len(self._samples)))]
        last = np.maximum(np.subtract(sample.mask.shape, self._side), 0)
        if on_change:
            pixel = divmod(rng.choice(np.flatnonzero(sample.mask == 1)), sample.mask.shape[1])
            top, left = np.clip(pixel - rng.integers(self._side, size=2), 0, last)
        else:
            top, left = rng.integers(last + 1)
        return sample, top, left

    def _cut(self, sample: Sample, top: int, left: int) -> tuple[Images, Mask]:
        part = np.s_[..., top : top + self._side, left : left + self._side]
        images = self._standardise(Pixels(sample.pixels.bands[part], sample.pixels.valid[part]))
        mask = sample.mask[part]
        if mask.shape != (self._side, self._side):
            padding = [(0, self._side - side) for side in mask.shape]
            images = np.pad(images, [(0, 0), (0, 0), *padding])
            mask = np.pad(mask, padding, constant_values=NODATA)
        return images, mask

    def _turned(self, images: Images, mask: Mask) -> tuple[Images, Mask]:
        turns, mirror = int(self._rng.integers(4)), self._rng.choice((1, -1))
        return (
            np.rot90(images, turns, (-2, -1))[..., ::mirror],
            np.rot90(mask, turns)[..., ::mirror],
        )
