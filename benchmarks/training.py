"""`terraloop train`, `predict` and `evaluate` beside the recipe that a user would write first.

That is a U-Net on a pretrained ResNet-18 with the dates stacked, whole tiles in batches of 8 with
flips, cross-entropy plus Dice, and AdamW at 0.001. Both get every core, and are scored on `test`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import torch

from benchmarks.commands import terraloop
from benchmarks.mask_data import data_folder
from ml_backend.samples import list_split, read_samples
from quality_plugins.accuracy import Accuracy, confusion

MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406] * 2, [0.229, 0.224, 0.225] * 2])[
    ..., None, None
]


def load(dataset, split):
    samples = [sample for files in list_split(dataset, split) for sample in read_samples(files)]
    images = torch.from_numpy(np.stack([sample.pixels.bands for sample in samples])).flatten(1, 2)
    return images, torch.from_numpy(np.stack([sample.mask for sample in samples]))[:, None]


def stock(dataset, minutes, seed):
    torch.manual_seed(seed)
    network = smp.Unet("tu-resnet18", encoder_weights=True, in_channels=6)
    optimiser, dice = torch.optim.AdamW(network.parameters(), 1e-3), smp.losses.DiceLoss("binary")
    images, masks = load(dataset, "train")
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        batch = torch.randperm(len(images))[:8]
        flips = [axis for axis in (2, 3) if torch.rand(()) < 0.5]
        logits = network((images[batch].flip(flips) / 255 - MEAN) / DEVIATION)
        truth = masks[batch].flip(flips).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, truth)
        optimiser.zero_grad()
        (loss + dice(logits, truth)).backward()
        optimiser.step()

    network.eval()
    with torch.inference_mode():
        counts = sum(
            confusion(
                network((image[None] / 255 - MEAN) / DEVIATION)[0, 0].numpy() > 0, mask[0].numpy()
            )
            for image, mask in zip(*load(dataset, "test"), strict=True)
        )
    return Accuracy.of(counts).f1


def ours(dataset, minutes, seed):
    with tempfile.TemporaryDirectory() as scratch:
        model, maps, test = Path(scratch, "model"), Path(scratch, "maps"), dataset / "test"
        terraloop("train", dataset, "-o", model, "--minutes", minutes, "--seed", seed)
        terraloop("predict", model, test / "A", test / "B", "-o", maps)
        return terraloop("evaluate", maps, test / "label")[0]["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default="levir_cd")
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--seeds", type=int, default=3, help="of ours; the recipe gets one")
    options = parser.parse_args()
    dataset = data_folder() / "imagery" / options.dataset
    for recipe, seed in [*((ours, seed) for seed in range(options.seeds)), (stock, 0)]:
        f1 = recipe(dataset, options.minutes, seed)
        print(f"{recipe.__name__:6} seed {seed}  change F1 {f1:.3f}", flush=True)


if __name__ == "__main__":
    main()
