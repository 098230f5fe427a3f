"""The networks. Each is Siamese: one encoder reads every date, and a decoder reads them together.

Each takes (batch, dates, bands, height, width), in multiples of its `stride`. It gives the logits
of every class but the background, whose own is 0, and the features that it drew them from.
It learns best at its `rate`, and with its `jitter` of each date's contrast and brightness, in
standard deviations.
"""

from pathlib import Path

from imagery.scene import Layout
from ml_backend.networks.classifier import Classifier
from ml_backend.networks.light import LightNetwork
from ml_backend.networks.published import PublishedNetwork
from ml_backend.recipe import FAST, LIGHT, Recipe

Network = LightNetwork | PublishedNetwork | Classifier


def build(recipe: Recipe, layout: Layout, weights: Path | None = None) -> Network:
    """`weights` are those of the pretrained encoder."""
    recipe.check()
    if recipe.classifies:
        return Classifier(recipe, layout, weights)
    kind = LightNetwork if recipe.network in (LIGHT, FAST) else PublishedNetwork
    return kind(recipe, layout, weights)
