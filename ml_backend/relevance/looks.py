"""What a pretrained encoder sees in a tile's two dates, as one short vector."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

from imagery.render import Rgb
from ml_backend.device import best_device, fast_precision, side_by_side
from ml_backend.networks.mobilenet import mobilenet
from ml_backend.networks.parts import folded
from ml_backend.pretrained import encoder_weights
from ml_backend.recipe import ENCODER

STAGES = 5  # Of MobileNetV2, to stride 16.
GREY, CONTRAST = 115, 57  # Of the 8-bit pictures that it was trained on.


def looks_of(tiles: Iterable[Sequence[Rgb]]) -> Iterator[NDArray[np.float16]]:
    """Each tile is its pictures, from the first date to the last."""
    _encoder()  # Before several threads want it at once.
    return side_by_side(_look, tiles, best_device())


@torch.inference_mode()
def _look(pictures: Sequence[Rgb]) -> NDArray[np.float16]:
    images = torch.from_numpy(np.stack([pictures[0], pictures[-1]])).to(best_device())
    with fast_precision(images.device):
        features = _encoder()((images.permute(0, 3, 1, 2).float() - GREY) / CONTRAST)
    before, after = features.float().flatten(2)
    # Extremes as well as means, or one small new object would leave no trace.
    change = after - before
    parts = before.mean(1), after.mean(1), *after.aminmax(dim=1), *change.aminmax(dim=1)
    looks: NDArray[np.float16] = torch.cat([*parts, change.std(1, False)]).half().cpu().numpy()
    return looks


@cache
def _encoder() -> torch.nn.Module:
    stages = mobilenet(STAGES, 3, encoder_weights(ENCODER))
    return folded(torch.nn.Sequential(*stages)).to(best_device())
