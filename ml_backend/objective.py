"""What training minimises, on a batch of crops."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from imagery.masks import NODATA
from ml_backend.model import SegmentationModel, run, with_background
from ml_backend.samples import Sample

SMOOTHING = 0.1  # Of a chip's label.


def loss_on(model: SegmentationModel, crops: Sequence[Sample], rng: np.random.Generator) -> Tensor:
    """Cross-entropy plus Dice. Each pixel counts by its label's weight, and nodata for nothing."""
    logs, masks = _read(model, crops, rng)
    weights = torch.tensor([crop.weight for crop in crops], device=masks.device)
    weights = (masks != NODATA) * (weights / weights.mean().clamp(min=1e-6))[:, None, None, None]
    truth = (masks == torch.arange(logs.shape[1], device=masks.device)[:, None, None]) * weights
    entropy = -(logs * truth).sum() / masks.numel()

    if model.record.recipe.classifies:
        return (1 - SMOOTHING) * entropy - SMOOTHING * logs.mean()
    drawn, wanted = logs[:, 1:].exp(), truth[:, 1:]
    shared, total = (x.sum((0, 2, 3)) for x in (drawn * wanted, drawn * weights + wanted))
    return entropy + 1 - ((2 * shared + 1) / (total + 1)).mean()


@torch.no_grad()
def f1_on(model: SegmentationModel, crops: Sequence[Sample]) -> float:
    """Of the network as it stands, in the middle of training."""
    model.network.eval()
    logs, masks = _read(model, crops)
    model.network.train()
    drawn, truth = (x[masks != NODATA] for x in (logs.max(1, keepdim=True).indices, masks))
    marked = int(drawn.count_nonzero() + truth.count_nonzero())
    return 2 * int(((drawn == truth) & (truth > 0)).sum()) / marked if marked else 1.0


def _read(
    model: SegmentationModel, crops: Sequence[Sample], rng: np.random.Generator | None = None
) -> tuple[Tensor, Tensor]:
    """Log probabilities as (batch, classes, side, side), and masks as (batch, 1, side, side)."""
    scaling, device = model.description.scaling, model.device
    images = scaling.apply([crop.pixels for crop in crops], device)
    if rng:
        images = _jittered(images, model.network.jitter, rng)
    logits, _ = run(model.network, images, crops[0].mask.shape, scaling.shrink)
    masks = torch.from_numpy(np.stack([crop.mask for crop in crops])).to(device)
    return with_background(logits).log_softmax(1), masks[:, None]


def _jittered(images: Tensor, strength: float, rng: np.random.Generator) -> Tensor:
    def noise(overall: float, by_band: float) -> Tensor:
        values = rng.normal(0, overall, (*images.shape[:2], 1)) + rng.normal(
            0, by_band, images.shape[:3]
        )
        return torch.from_numpy(strength * values[..., None, None]).to(images)

    return torch.addcmul(noise(1.5, 0.5), images, 1 + noise(1, 1 / 3))
