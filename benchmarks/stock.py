"""The recipe that a user would write first.

A U-Net on a pretrained ResNet-18 with the dates stacked, whole tiles in batches of 8 with flips,
cross-entropy plus Dice, AdamW at 0.001, float32, and one tile at a time for inference.
"""

import time

import numpy as np
import segmentation_models_pytorch as smp
import torch

from ml_backend.datasets import Dataset
from ml_backend.device import best_device

MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406] * 2, [0.229, 0.224, 0.225] * 2])


def standardised(images):
    return ((images / 255 - MEAN[:, None, None]) / DEVIATION[:, None, None]).to(best_device())


def train(dataset, minutes):
    torch.manual_seed(0)
    network = smp.Unet("tu-resnet18", encoder_weights=True, in_channels=6).to(best_device())
    optimiser, dice = torch.optim.AdamW(network.parameters(), 1e-3), smp.losses.DiceLoss("binary")
    samples = Dataset.open(dataset).read("train")
    images = torch.from_numpy(np.stack([sample.pixels.bands for sample in samples])).flatten(1, 2)
    masks = torch.from_numpy(np.stack([sample.mask for sample in samples]))[:, None]
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        batch = torch.randperm(len(images))[:8]
        flips = [axis for axis in (2, 3) if torch.rand(()) < 0.5]
        logits = network(standardised(images[batch].flip(flips)))
        truth = masks[batch].flip(flips).to(logits)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, truth)
        optimiser.zero_grad()
        (loss + dice(logits, truth)).backward()
        optimiser.step()
    return network.eval()


@torch.inference_mode()
def predict(network, stacked):
    """(6, height, width) bytes to a mask."""
    return (network(standardised(torch.from_numpy(stacked)[None]))[0, 0] > 0).cpu().numpy()
