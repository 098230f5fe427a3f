"""A network together with what it expects of imagery, kept as one safetensors file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch.nn import functional

from imagery.scene import Layout, Pixels
from ml_backend.device import best_device, fast_precision
from ml_backend.errors import ModelError
from ml_backend.learner import Probability
from ml_backend.network import STRIDE, SiameseNetwork, folded
from ml_backend.pretrained import ENCODER, encoder_weights

METADATA_KEY = "terraloop"


class Description(BaseModel, frozen=True):
    # A bare timm name. A prefix or a path would let a model file name a place to fetch from.
    encoder: str = Field(default=ENCODER, pattern=r"^\w+$")
    layout: Layout
    mean: list[list[float]]  # (dates, bands), in the source's units.
    deviation: list[list[float]]
    threshold: float = 0.5


@dataclass(frozen=True)
class SegmentationModel:
    network: SiameseNetwork
    description: Description

    @classmethod
    def pretrained(cls, description: Description) -> "SegmentationModel":
        """An untrained decoder on an ImageNet encoder, which is downloaded once."""
        dates, bands, _ = description.layout
        return cls(_placed(SiameseNetwork(ENCODER, dates, bands, encoder_weights())), description)

    @classmethod
    def load(cls, path: Path) -> "SegmentationModel":
        try:
            with safe_open(path, "pt") as file:
                description = Description.model_validate_json(file.metadata()[METADATA_KEY])
            dates, bands, _ = description.layout
            network = SiameseNetwork(description.encoder, dates, bands)
            network.load_state_dict(load_file(path))
        except (
            OSError,
            SafetensorError,
            TypeError,
            KeyError,
            ValidationError,
            RuntimeError,
        ) as error:
            cause = "is not a Terraloop model" if path.exists() else "does not exist"
            raise ModelError(f"{path} {cause}. Name a file made by `terraloop train`.") from error
        return cls(_placed(network).eval(), description)

    def save(self, path: Path) -> None:
        weights = {name: t.cpu().contiguous() for name, t in self.network.state_dict().items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(save(weights, {METADATA_KEY: self.description.model_dump_json()}))
        partial.replace(path)

    @property
    def threshold(self) -> float:
        return self.description.threshold

    @property
    def device(self) -> torch.device:
        return self.network.head.weight.device

    @cached_property
    def _for_inference(self) -> torch.nn.Module:
        return folded(self.network)

    def standardise(self, pixels: Pixels) -> NDArray[np.float32]:
        """The network's input, with the mean wherever there is no data."""
        expected = self.description
        if pixels.layout != expected.layout:
            raise ModelError(
                f"The model takes {expected.layout}, not {pixels.layout}. "
                "Give it imagery like that, or train another model."
            )
        mean, deviation = np.array([expected.mean, expected.deviation], np.float32)[..., None, None]
        centred = np.where(pixels.valid, pixels.bands - mean, np.float32(0))
        standardised: NDArray[np.float32] = np.divide(centred, deviation, dtype=np.float32)
        return standardised

    def probability(self, pixels: Pixels) -> Probability:
        height, width = pixels.valid.shape
        images = torch.from_numpy(self.standardise(pixels)).to(self.device)
        images = functional.pad(images, (0, -width % STRIDE, 0, -height % STRIDE), "replicate")
        network = self._for_inference
        with torch.inference_mode(), fast_precision(self.device):
            logits = network(images[None])[0, :height, :width]
        probability: Probability = logits.sigmoid().cpu().numpy() * pixels.valid
        return probability


def _placed(network: SiameseNetwork) -> SiameseNetwork:
    return network.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]
