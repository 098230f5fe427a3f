"""The Siamese network."""

import copy
import logging
from itertools import pairwise
from pathlib import Path

import torch
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.encoders import TimmUniversalEncoder
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

STRIDE = 16
WIDTHS = (64, 48, 32)  # Of the decoder, at strides 16, 8 and 4.

# timm warns that it leaves the classifier's weights out, which is what an encoder is for.
logging.getLogger("timm").setLevel(logging.ERROR)


class SiameseNetwork(nn.Module):
    """One encoder reads every date; a light top-down decoder reads their features together.

    On a processor, most of a U-Net's time goes on its finest levels. This decoder stops at stride
    4, and gets its detail by predicting 2 x 2 values from each cell.
    """

    def __init__(self, encoder: str, dates: int, bands: int, weights: Path | None = None) -> None:
        super().__init__()
        self.encoder = TimmUniversalEncoder(
            encoder, weights is not None, bands, depth=4, pretrained_cfg_overlay={"file": weights}
        )
        # timm would run the stages past the last one that is read.
        trunk = self.encoder.model
        trunk.blocks = trunk.blocks[: trunk.feature_info.get("stage")[-1]]

        parts = 2 * dates - 1  # Each date, and the difference between neighbours.
        self.fuse = nn.ModuleList(
            Conv2dReLU(parts * channels, width, 1)
            for channels, width in zip(self.encoder.out_channels[:1:-1], WIDTHS, strict=True)
        )
        self.refine = nn.ModuleList(
            Conv2dReLU(width, finer, 3, padding=1)
            for width, finer in pairwise((*WIDTHS, WIDTHS[-1]))
        )
        self.head = nn.Conv2d(WIDTHS[-1], 4, 3, padding=1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -2)  # Change is rare.

    def forward(self, images: Tensor) -> Tensor:
        """(batch, dates, bands, height, width), in multiples of STRIDE, to logits of change."""
        stacked = images.transpose(0, 1).flatten(0, 1)
        levels = self.encoder(stacked.contiguous(memory_format=torch.channels_last))[:1:-1]
        coarser = None
        for level, fuse, refine in zip(levels, self.fuse, self.refine, strict=True):
            dates = level.split(len(images))
            fused = fuse(torch.cat([*dates, *((a - b).abs() for a, b in pairwise(dates))], dim=1))
            coarser = refine(fused if coarser is None else fused + _doubled(coarser))
        return _doubled(functional.pixel_shuffle(self.head(coarser), 2).float())[:, 0]


def folded(network: nn.Module) -> nn.Module:
    """A copy for inference, with each batch norm worked into the convolution before it."""
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, getattr(norm, "act", nn.Identity()))  # timm's has its own.
    return network


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2, mode="bilinear")
