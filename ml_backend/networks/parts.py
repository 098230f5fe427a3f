"""What the networks share."""

import copy
import logging
import math
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

ModuleT = TypeVar("ModuleT", bound=nn.Module)

RARE = -2.0  # The logit that every class but the background starts from.
CEILINGS: dict[type, float] = {nn.ReLU: math.inf, nn.ReLU6: 6.0}

# timm warns that it leaves the classifier's weights out, which is what an encoder is for.
logging.getLogger("timm").setLevel(logging.ERROR)


def one_batch(images: Tensor) -> Tensor:
    """(batch, dates, bands, height, width) as (dates * batch, bands, height, width)."""
    return images.transpose(0, 1).flatten(0, 1).contiguous(memory_format=torch.channels_last)


def convolution(inputs: int, outputs: int, side: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Fusion(nn.Module):
    """Reads each date's features together with the differences between neighbouring dates."""

    def __init__(self, dates: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.dates = dates
        self.mix = convolution((2 * dates - 1) * inputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        dates = features.chunk(self.dates)
        differences = ((before - after).abs() for before, after in pairwise(dates))
        fused: Tensor = self.mix(torch.cat([*dates, *differences], dim=1))
        return fused


class _FullPrecision(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        if not (features.is_cpu and self.weight.requires_grad and torch.is_grad_enabled()):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


class _Activated(nn.Conv2d):
    """With its ReLU, for inference. In bfloat16, doing both at once saves a fifth of the time."""

    ceiling: float

    def forward(self, features: Tensor) -> Tensor:
        is_rounded = features.is_cpu and torch.is_autocast_enabled("cpu")
        if not (is_rounded and torch.ops.mkldnn._is_mkldnn_bf16_supported()) or self.bias is None:
            return super().forward(features).clamp_(0, self.ceiling)
        tensors = (each.bfloat16() for each in (features, self.weight, self.bias))
        geometry = self.padding, self.stride, self.dilation, self.groups
        activated: Tensor = torch.ops.mkldnn._convolution_pointwise(
            *tensors, *geometry, "hardtanh", [0.0, self.ceiling], ""
        )
        return activated


def without_slow_gradients(network: ModuleT) -> ModuleT:
    """In bfloat16, a processor takes ten times as long over a strided depthwise convolution's."""
    for module in network.modules():
        if type(module) is nn.Conv2d and module.groups > 1 and module.stride != (1, 1):
            module.__class__ = _FullPrecision
    return network


def folded(network: ModuleT) -> ModuleT:
    """A copy for inference, with each batch norm and ReLU worked into the convolution before it.

    That takes knowing how a module runs: what is declared after a convolution may not follow it.
    """
    network = copy.deepcopy(network).eval()
    for parent in list(network.modules()):
        source = type(parent).__module__
        if isinstance(parent, nn.Sequential) or source == "timm.models._efficientnet_blocks":
            _fold_norms(parent)
            _fold_activations(parent)
        elif source == "timm.models.resnet":  # Its last ReLU comes after the shortcut.
            _fold_norms(parent)
    return network


def _fold_norms(parent: nn.Module) -> None:
    for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            setattr(parent, first, fuse_conv_bn_eval(conv, norm))
            setattr(parent, second, getattr(norm, "act", nn.Identity()))  # timm's has its own.


def _fold_activations(parent: nn.Module) -> None:
    acting = [pair for pair in parent.named_children() if not isinstance(pair[1], nn.Identity)]
    for (_, conv), (name, act) in pairwise(acting):
        if type(conv) in (nn.Conv2d, _FullPrecision) and type(act) in CEILINGS:
            conv.__class__ = _Activated
            conv.ceiling = CEILINGS[type(act)]  # type: ignore[assignment]
            setattr(parent, name, nn.Identity())
