"""Training within a time budget."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from imagery.masks import NODATA
from ml_backend.crops import Crops
from ml_backend.device import fast_precision
from ml_backend.errors import ModelError
from ml_backend.learner import Progress, quietly
from ml_backend.model import Description, SegmentationModel
from ml_backend.samples import Sample
from ml_backend.validation import best_threshold

BATCH = {"cpu": 8, "cuda": 64}
LEARNING_RATE = 3e-3
WARM_UP = 0.05  # Share of the budget.


def train(
    training: Sequence[Sample],
    validation: Sequence[Sample],
    seconds: float,
    start: Path | None = None,
    progress: Progress = quietly,
    seed: int | None = None,
) -> SegmentationModel:
    """The schedule follows the clock, so any machine finishes a whole one in `seconds`."""
    _check(training, validation)
    rng = np.random.default_rng(seed)
    torch.manual_seed(rng.integers(2**32))
    if start is None:
        model = SegmentationModel.pretrained(_describe(training))
    else:
        model = SegmentationModel.load(start)

    network, device = model.network.train(), model.device
    crops = Crops(training, model.standardise, rng)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), fused=True)
    began = monotonic()
    done = 0.0
    while done < 1:
        rate = min(0.02 + done / WARM_UP, (1 - done) / (1 - WARM_UP))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
        images, masks = (torch.from_numpy(x).to(device) for x in crops.batch(BATCH[device.type]))
        with fast_precision(device):
            logits = network(images)
        optimiser.zero_grad()
        _loss(logits, masks).backward()
        optimiser.step()
        done = (monotonic() - began) / seconds
        progress(done)

    network.eval()
    fitted = model.description.model_copy(update={"threshold": best_threshold(model, validation)})
    return SegmentationModel(network, fitted)


def _check(training: Sequence[Sample], validation: Sequence[Sample]) -> None:
    if not any((sample.mask == 1).any() for sample in training):
        raise ModelError("No training label holds any change. Add some that do, and train again.")
    layouts = {sample.pixels.layout for sample in (*training, *validation)}
    if len(layouts) > 1:
        raise ModelError(
            f"The imagery mixes {' and '.join(sorted(map(str, layouts)))}. Train on one kind."
        )


def _describe(samples: Sequence[Sample]) -> Description:
    step = 1 + len(samples) // 8  # So that the sample stays the size of a few tiles.
    values = np.concatenate(
        [s.pixels.bands[..., s.pixels.valid][..., ::step] for s in samples], axis=-1, dtype=float
    )
    deviation = values.std(axis=-1)
    return Description(
        layout=samples[0].pixels.layout,
        mean=values.mean(axis=-1).tolist(),
        deviation=np.where(deviation > 0, deviation, 1).tolist(),
    )


def _loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy plus Dice over the batch, both blind to nodata."""
    known, changed = (masks != NODATA).float(), (masks == 1).float()
    entropy = functional.binary_cross_entropy_with_logits(logits, changed, known)
    predicted = logits.sigmoid() * known
    dice = (2 * (predicted * changed).sum() + 1) / (predicted.sum() + changed.sum() + 1)
    return entropy + 1 - dice
