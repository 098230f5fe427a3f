"""MobileNetV2 (Sandler and others, 2018), under the names of timm's weights.

timm has it too, but takes longer to import than most commands take to run.
"""

from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ml_backend.networks.parts import folded

STEM = 32
# Each stage's channels, blocks and stride. They end at strides 2, 4, 8, 16, 16 and 32.
STAGES = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2))
EXPANSION = 6


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        changed = features
        for layer in self:
            changed = layer(changed)
        return changed.add_(features)


def mobilenet(stages: int, bands: int, weights: Path | None) -> list[nn.Sequential]:
    """Its first stages, of which those down to stride 4 come as one, with the stem.

    With three bands, that one stays as ImageNet left it, which halves the cost of a step.
    """
    blocks, inputs = list[nn.Sequential](), STEM
    for outputs, count, stride in STAGES[:stages]:
        repeats = (_block(outputs, outputs, 1) for _ in range(count - 1))
        blocks.append(nn.Sequential(_block(inputs, outputs, stride, not blocks), *repeats))
        inputs = outputs
    stem = _in_order(conv_stem=nn.Conv2d(bands, STEM, 3, 2, 1, bias=False))
    if weights:
        _load(nn.ModuleDict({**stem, "blocks": nn.Sequential(*blocks)}), weights, bands)
    first = nn.Sequential(*stem.values(), *blocks[:2])
    return [folded(first).requires_grad_(False) if bands == 3 else first, *blocks[2:]]


def _block(inputs: int, outputs: int, stride: int, is_first: bool = False) -> nn.Sequential:
    wide = inputs if is_first else EXPANSION * inputs
    spatial = nn.Conv2d(wide, wide, 3, stride, 1, groups=wide, bias=False)
    narrow = nn.Conv2d(wide, outputs, 1, bias=False)
    if is_first:
        layers = _in_order(conv_dw=spatial, conv_pw=narrow)
    else:
        widen = nn.Conv2d(inputs, wide, 1, bias=False)
        layers = _in_order(conv_pw=widen, conv_dw=spatial, conv_pwl=narrow)
    layers.popitem()  # The bottleneck is linear.
    return (_Residual if inputs == outputs else nn.Sequential)(layers)


def _in_order(**convolutions: nn.Conv2d) -> OrderedDict[str, nn.Module]:
    """Each with its batch norm and activation."""
    layers = OrderedDict[str, nn.Module]()
    for number, (name, convolution) in enumerate(convolutions.items(), 1):
        layers[name] = convolution
        layers[f"bn{number}"] = nn.BatchNorm2d(convolution.out_channels)
        layers[f"act{number}"] = nn.ReLU6(inplace=True)
    return layers


def _load(network: nn.Module, weights: Path, bands: int) -> None:
    """Other bands than three share the filters of red, green and blue."""
    stored = load_file(weights)
    colours = stored["conv_stem.weight"]
    shared = colours[:, torch.arange(bands) % 3] * (3 / bands)
    stored["conv_stem.weight"] = colours.sum(1, keepdim=True) if bands == 1 else shared
    network.load_state_dict({name: stored[name] for name in network.state_dict()})
