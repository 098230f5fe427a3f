"""The default network, which is built to learn quickly on a processor."""

from itertools import pairwise
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from imagery.scene import Layout
from ml_backend.networks.mobilenet import mobilenet
from ml_backend.networks.parts import RARE, Fusion, convolution, one_batch
from ml_backend.recipe import Recipe

CHANNELS = (64, 32, 24)  # Of MobileNetV2, at strides 16, 8 and 4.
WIDTHS = (96, 64, 32)  # Of the decoder.


class LightNetwork(nn.Module):
    """MobileNetV2 down to stride 16, under a light top-down decoder.

    On a processor, most of a U-Net's time goes on its finest levels. So this decoder stops at
    stride 4, and gets its detail by predicting 2 x 2 values from each cell.
    """

    stride = 16
    rate, jitter = 6e-3, 0.05

    def __init__(self, recipe: Recipe, layout: Layout, weights: Path | None) -> None:
        super().__init__()
        self.levels = nn.ModuleList(mobilenet(4, layout.bands, weights))

        self.fuse = nn.ModuleList(
            Fusion(layout.dates, channels, width)
            for channels, width in zip(CHANNELS, WIDTHS, strict=True)
        )
        self.context = convolution(WIDTHS[0], WIDTHS[0], 3)
        self.refine = nn.ModuleList(
            convolution(width, finer, 3) for width, finer in pairwise((*WIDTHS, WIDTHS[-1]))
        )
        self.head = nn.Conv2d(WIDTHS[-1], 4 * (recipe.classes - 1), 3, padding=1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, RARE)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        levels = [one_batch(images)]
        for level in self.levels:
            levels.append(level(levels[-1]))
        deepest, *finer = (fuse(x) for fuse, x in zip(self.fuse, levels[:0:-1], strict=True))
        decoded = self.refine[0](deepest + self.context(deepest))
        for fused, refine in zip(finer, self.refine[1:], strict=True):
            decoded = refine(fused + functional.interpolate(decoded, None, 2, "bilinear"))
        return functional.pixel_shuffle(self.head(decoded), 2), deepest
