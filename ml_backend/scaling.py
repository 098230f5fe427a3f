"""How source pixels become a network's input, as fitted to the training tiles."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
import torch
from pydantic import BaseModel, FiniteFloat, PositiveFloat, model_validator
from torch import Tensor
from torch.nn import functional

from imagery.masks import NODATA
from imagery.scene import Layout, Pixels, values_of
from ml_backend.errors import ModelError
from ml_backend.samples import Sample

Shrink = Literal[1, 2]

MOST_PIXELS = 500_000  # That the statistics are taken from.
UPRIGHT = 0.25
COARSE = 8  # Pixels of object for each pixel of outline. A square 32 pixels a side has as many.


class Scaling(BaseModel, frozen=True):
    layout: Layout
    mean: list[list[FiniteFloat]]  # (dates, bands), in the source's units.
    deviation: list[list[PositiveFloat]]
    shrink: Shrink = 1
    is_upright: bool = False  # As photos from the ground are, which must not be turned.

    @model_validator(mode="after")
    def _has_every_band(self) -> Self:
        if not np.shape(self.mean) == np.shape(self.deviation) == self.layout[:2]:
            raise ValueError("the statistics do not match the layout")
        return self

    @classmethod
    def fit(cls, samples: Sequence[Sample], shrink: Shrink) -> Self:
        values = values_of([sample.pixels for sample in samples], MOST_PIXELS)
        deviation = values.std(axis=-1)
        return cls(
            layout=samples[0].pixels.layout,
            mean=values.mean(axis=-1).tolist(),
            deviation=np.where(deviation > 0, deviation, 1).tolist(),
            shrink=shrink,
            is_upright=is_upright(samples),
        )

    def apply(self, tiles: Sequence[Pixels], device: torch.device) -> Tensor:
        """Tiles of one size as standardised (batch, dates, bands, height, width), 0 for no data."""
        for tile in tiles:
            if tile.layout != self.layout:
                raise ModelError(
                    f"The model takes {self.layout}, not {tile.layout}. "
                    "Give it imagery like that, or train another model."
                )
        images = torch.from_numpy(np.stack([tile.bands for tile in tiles])).to(device).float()
        mean, deviation = torch.tensor([self.mean, self.deviation], device=device)[..., None, None]
        images.sub_(mean).div_(deviation)
        if not all(tile.valid.all() for tile in tiles):
            valid = torch.from_numpy(np.stack([tile.valid for tile in tiles])).to(device)
            images.masked_fill_(~valid[:, None, None], 0)
        if self.shrink == 1:
            return images
        shrunk = functional.avg_pool2d(images.flatten(1, 2), self.shrink, ceil_mode=True)
        return shrunk.view(*images.shape[:3], *shrunk.shape[-2:])


def is_upright(samples: Sequence[Sample]) -> bool:
    """Whether the tops of the masks hold quite other classes than their bottoms, as a rule."""
    ends = np.zeros((2, NODATA + 1))
    for sample in samples:
        third = len(sample.mask) // 3
        for side, part in enumerate([sample.mask[:third], sample.mask[::-1][:third]]):
            ends[side] += np.bincount(part.ravel(), minlength=NODATA + 1) / max(part.size, 1)
    difference = np.abs(ends[0] - ends[1])[:NODATA].sum() / 2 / len(samples)
    return bool(difference > UPRIGHT + 1 / len(samples) ** 0.5)


def fitting_shrink(samples: Sequence[Sample]) -> Shrink:
    """Large objects are read at half resolution: twice the context, for a quarter of the work."""
    area = outline = 0
    for sample in samples:
        area += int(np.count_nonzero((sample.mask > 0) & (sample.mask != NODATA)))
        for mask in (sample.mask, sample.mask.T):
            is_known = np.maximum(mask[1:], mask[:-1]) != NODATA
            outline += int(np.count_nonzero((mask[1:] != mask[:-1]) & is_known))
    return 2 if area > COARSE * outline and samples[0].mask.size > 1 else 1
