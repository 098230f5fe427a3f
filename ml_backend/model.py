"""A network together with what it expects of imagery, kept as one safetensors file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, groupby, islice, starmap
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import ModuleList, functional

from campaign.files import write_whole
from imagery.scene import Layout, Pixels
from ml_backend.calibration import Calibration
from ml_backend.device import best_device, fast_precision, has_bfloat16, side_by_side
from ml_backend.errors import ModelError
from ml_backend.networks import Network, build
from ml_backend.networks.classifier import Classifier
from ml_backend.networks.parts import folded, without_slow_gradients
from ml_backend.prediction import Prediction
from ml_backend.pretrained import encoder_weights
from ml_backend.recipe import FAST, METADATA_KEY, VOTERS, Record
from ml_backend.scaling import Scaling

MIRRORS = ([-1], [-2], [-1, -2])
LARGEST_WINDOW, MARGIN = 1024, 64
# Input pixels at a time. A processor is fastest on what stays in its cache.
BATCH_PIXELS = {"cpu": 256 * 256, "cuda": 32 * 256 * 256}
WINDOWS = {"cpu": 512, "cuda": 1024}
# In float32, a larger one's features pass 32 MB, which malloc gets from the system anew each time.
NARROW_WINDOW = 384


class Description(BaseModel, frozen=True):
    record: Record
    scaling: Scaling
    calibration: Calibration = Calibration()


@dataclass(frozen=True)
class SegmentationModel:
    network: Network
    description: Description

    @classmethod
    def pretrained(cls, description: Description) -> "SegmentationModel":
        """An untrained decoder on an ImageNet encoder, which is downloaded once."""
        recipe = description.record.recipe
        network = build(recipe, description.scaling.layout, encoder_weights(recipe.encoder))
        return cls(_placed(network), description)

    @classmethod
    def load(cls, path: Path) -> "SegmentationModel":
        return load_members(path)[0][0]

    def save(self, path: Path) -> None:
        save_members(path, [self], self.record)

    def described(self, **changes: BaseModel) -> "SegmentationModel":
        return replace(self, description=self.description.model_copy(update=changes))

    def recorded(self, **changes: object) -> "SegmentationModel":
        return self.described(record=self.record.model_copy(update=changes))

    @property
    def layout(self) -> Layout:
        return self.description.scaling.layout

    @property
    def record(self) -> Record:
        return self.description.record

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def window(self) -> int:
        is_narrow = self.device.type == "cpu" and not has_bfloat16(self.device)
        side = NARROW_WINDOW if is_narrow else WINDOWS[self.device.type]
        return side + 256 * (self.description.scaling.shrink - 1)

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        work = partial(self._predict, self._for_inference)
        return chain.from_iterable(side_by_side(work, self._batches(tiles), self.device))

    def _batches(self, tiles: Iterable[Pixels]) -> Iterator[list[Pixels]]:
        room = BATCH_PIXELS[self.device.type] * self.description.scaling.shrink**2
        for (height, width), alike in groupby(tiles, lambda tile: tile.valid.shape):
            while batch := list(islice(alike, max(1, room // (height * width)))):
                yield batch

    @cached_property
    def _for_inference(self) -> Network:
        return folded(self.network)

    @torch.inference_mode()
    def _predict(self, network: Network, tiles: Sequence[Pixels]) -> list[Prediction]:
        scaling, calibration = self.description.scaling, self.description.calibration
        images = scaling.apply(tiles, self.device)
        # What half resolution saves is spent on four mirror images, which is more accurate.
        recipe = self.record.recipe
        is_mirrored = recipe.classifies or (scaling.shrink == 2 and recipe.network != FAST)
        mirrors = MIRRORS[: 1 if scaling.is_upright else None] if is_mirrored else ()
        logits, features = run(network, images, tiles[0].valid.shape, scaling.shrink, mirrors)
        probability = with_background(logits * calibration.scale + calibration.shift).softmax(1)
        doubt = functional.interpolate(
            1 - probability.amax(1, True), features.shape[2:], mode="area"
        )
        signatures = (features * doubt).sum((2, 3)) / doubt.sum((2, 3)).clamp(min=1e-9)

        predictions = []
        arrays = probability.cpu().numpy(), signatures.cpu().numpy()
        for tile, chances, signature in zip(tiles, *arrays, strict=True):
            valid = np.ones((1, 1), bool) if recipe.classifies else tile.valid
            if not valid.all():
                chances *= valid
                chances[0] += ~valid
            predictions.append(Prediction(chances, valid, calibration.threshold, signature))
        return predictions


class _Contents(BaseModel):
    record: Record
    members: list[Description] = Field(min_length=1, max_length=len(VOTERS))


def save_members(path: Path, members: Sequence[SegmentationModel], record: Record) -> None:
    weights = {
        f"{index}.{name}": tensor.cpu().contiguous()
        for index, member in enumerate(members)
        for name, tensor in member.network.state_dict().items()
    }
    contents = _Contents(record=record, members=[member.description for member in members])
    write_whole(path, save(weights, {METADATA_KEY: contents.model_dump_json()}))


def load_members(path: Path) -> tuple[list[SegmentationModel], Record]:
    """A file's networks, and the record of the model that they make."""
    try:
        with safe_open(path, "pt") as file:
            contents = _Contents.model_validate_json(file.metadata()[METADATA_KEY])
        weights = load_file(path)
        designs = [(each.record.recipe, each.scaling.layout) for each in contents.members]
        # Tried without memory first, or a small file could describe a network of any size.
        with torch.device("meta"):
            ModuleList(starmap(build, designs)).load_state_dict(weights, assign=True)
        networks = list(starmap(build, designs))
        ModuleList(networks).load_state_dict(weights)
    except (OSError, SafetensorError, TypeError, KeyError, ValidationError, RuntimeError) as error:
        cause = "is not a Terraloop model" if path.exists() else "does not exist"
        raise ModelError(f"{path} {cause}. Name a file made by `terraloop train`.") from error
    if not all(weight.isfinite().all() for weight in weights.values()):
        raise ModelError(f"{path} is damaged: some weights are not numbers. Train it again.")
    pairs = zip(networks, contents.members, strict=True)
    return [SegmentationModel(_placed(n).eval(), each) for n, each in pairs], contents.record


def run(
    network: Network,
    images: Tensor,
    shape: Sequence[int],
    shrink: int,
    mirrors: Sequence[list[int]] = (),
) -> tuple[Tensor, Tensor]:
    """Logits on the source's pixels, of which there are `shape`, and the network's features."""
    right, bottom = (-side % network.stride for side in images.shape[:-3:-1])
    if right or bottom:
        images = functional.pad(images, (0, right, 0, bottom, 0, 0), "replicate")
    read = network if isinstance(network, Classifier) else partial(_in_windows, network)
    with fast_precision(images.device):
        logits, features = read(images)
        if mirrors:
            others = (read(images.flip(mirror))[0].flip(mirror) for mirror in mirrors)
            logits = sum(others, logits) / (1 + len(mirrors))
    if isinstance(network, Classifier):
        return logits.float(), features.float()
    size = [side * shrink for side in images.shape[-2:]]
    logits = functional.interpolate(logits.float().contiguous(), size, mode="bilinear")
    return logits[..., : shape[0], : shape[1]], features.float()


def _in_windows(network: Network, images: Tensor) -> tuple[Tensor, Tensor]:
    """The network's outputs. A large image is read in parts with margins, to bound the memory."""
    axis = -1 if images.shape[-1] >= images.shape[-2] else -2
    side = images.shape[axis]
    if side <= LARGEST_WINDOW:
        logits, features = network(images)
        return logits, features
    middle = side // (2 * MARGIN) * MARGIN
    first = _in_windows(network, images.narrow(axis, 0, middle + MARGIN))
    second = _in_windows(network, images.narrow(axis, middle - MARGIN, side - middle + MARGIN))

    def joined(a: Tensor, b: Tensor) -> Tensor:
        margin = a.shape[axis] * MARGIN // (middle + MARGIN)
        kept = (
            a.narrow(axis, 0, a.shape[axis] - margin),
            b.narrow(axis, margin, b.shape[axis] - margin),
        )
        return torch.cat(kept, axis)

    return joined(first[0], second[0]), joined(first[1], second[1])


def with_background(logits: Tensor) -> Tensor:
    return functional.pad(logits, (0, 0, 0, 0, 1, 0))


def _placed(network: Network) -> Network:
    return without_slow_gradients(network).to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]
