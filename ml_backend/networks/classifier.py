"""One class for a whole chip."""

from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from imagery.scene import Layout
from ml_backend.networks.mobilenet import mobilenet
from ml_backend.networks.parts import one_batch
from ml_backend.recipe import Recipe

SIDE = 96  # Every chip is read at this size.


class Classifier(nn.Module):
    """MobileNetV2, pooled. Its logits are those of a mask of one pixel."""

    stride = 1
    rate, jitter = 2e-3, 0.05

    def __init__(self, recipe: Recipe, layout: Layout, weights: Path | None) -> None:
        super().__init__()
        self.encoder = nn.Sequential(*mobilenet(6, layout.bands, weights))
        self.head = nn.Conv2d(160 * layout.dates, recipe.classes, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        sized = functional.interpolate(one_batch(images), SIDE, mode="bilinear", antialias=True)
        pooled = self.encoder(sized).mean((2, 3), keepdim=True)
        features = pooled.unflatten(0, (-1, len(images))).transpose(0, 1).flatten(1, 2)
        logits = self.head(features)
        return logits[:, 1:] - logits[:, :1], features
