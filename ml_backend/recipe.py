"""What a training is asked to do, and the record of what it did. Neither needs torch."""

import json
import re
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field
from safetensors import safe_open

from imagery.class_maps import MOST_CLASSES
from ml_backend.errors import ModelError
from quality_plugins.accuracy import Accuracy

LIGHT, FAST = "light", "fast"  # One network, but "fast" always reads at half resolution.
NETWORKS = (LIGHT, FAST, "unet", "unet++", "linknet", "fpn", "deeplabv3", "deeplabv3+")
FUSION, VOTERS = "fusion", ("unet", "unet++", "deeplabv3", "deeplabv3+")
CLASSIFIER = "classifier"  # Not a choice: it goes with labels that are one class for a whole tile.
ENCODER = "mobilenetv2_100"
METADATA_KEY = "terraloop"  # In a model's file.


class Recipe(BaseModel, frozen=True):
    network: str = LIGHT
    encoder: str = ENCODER
    classes: Annotated[int, Field(ge=2, le=MOST_CLASSES)] = 2
    seconds: float = 120
    steps: int = 0  # If set, the budget in place of `seconds`.
    seed: int | None = None

    def check(self) -> None:
        if self.network not in (*NETWORKS, FUSION, CLASSIFIER):
            raise ModelError(
                f"There is no network {self.network!r}. "
                f"Choose from: {', '.join([*NETWORKS, FUSION])}."
            )
        # A prefix or a path would let a model file name a place to fetch from.
        if not re.fullmatch(r"\w+(\.\w+)?", self.encoder):
            raise ModelError(
                f"{self.encoder!r} is not a name in timm. Choose one such as resnet18."
            )
        if self.network in (LIGHT, FAST, CLASSIFIER) and self.encoder != ENCODER:
            raise ModelError(
                f"The {self.network} network is built on {ENCODER}. "
                f"To use {self.encoder}, choose another network too, such as unet."
            )

    def spent(self, step: int, seconds: float) -> float:
        """The share of the budget."""
        return min(step / self.steps if self.steps else seconds / self.seconds, 1)

    @property
    def classifies(self) -> bool:
        return self.network == CLASSIFIER

    @property
    def architecture(self) -> tuple[str, str, int]:
        """What must match for one model to start from another's weights."""
        return self.network, self.encoder, self.classes


class Point(BaseModel, frozen=True):
    """On a training curve. F1 is on a fixed draw of validation crops, and so only shows a trend."""

    step: int
    seconds: float
    loss: float
    f1: Annotated[float, Field(ge=0, le=1)] | None


class Record(BaseModel, frozen=True):
    recipe: Recipe
    legend: tuple[str, ...] = ()  # Where the classes have names.
    device: str = "cpu"
    batch: int = 0  # Crops in a step, which depends on the machine.
    training_tiles: int = 0
    validation_tiles: int = 0
    data: str = ""  # A digest of the training tiles, their labels and their weights.
    curve: tuple[Point, ...] = ()
    scores: Accuracy | None = None  # On validation.
    optimism: float = 0  # How much of that F1 comes of tuning the threshold on the same tiles.
    seen: tuple[str, ...] = ()  # The fingerprints of all that it and its forebears learned from.

    @property
    def validation_f1(self) -> float | None:
        return self.scores.f1 - self.optimism if self.scores else None

    @classmethod
    def read(cls, path: Path) -> "Record":
        """Of one of our own model files, without its weights."""
        with safe_open(path, "numpy") as file:
            return cls(**json.loads(file.metadata()[METADATA_KEY])["record"])
