"""Simulated annotators: given the truth, each draws what a person of its kind might."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from quality_plugins.values import NODATA, Mask, as_mask, as_masks

TILE_PIXELS = 256 * 256
SMALL_OBJECT = 400  # pixels; about half a house at 0.5 m
WOBBLE_SPAN = 16  # pixels over which a hand's error keeps its direction


@dataclass(frozen=True)
class SimulatedAnnotator(ABC):
    def draw(self, truth: Mask, prelabel: Mask | None, rng: Generator) -> Mask:
        """A new mask. It holds no nodata, since the editor has no brush for that."""
        if prelabel is None:
            return self._draw(_visible(as_mask(truth, name="the truth")), None, rng)
        truth, prelabel = as_masks({"the truth": truth, "the pre-label": prelabel})
        return self._draw(_visible(truth), _visible(prelabel), rng)

    @abstractmethod
    def _draw(self, truth: Mask, prelabel: Mask | None, rng: Generator) -> Mask: ...


@dataclass(frozen=True)
class Tracer(SimulatedAnnotator):
    """Looks at the imagery and traces it, with the three kinds of error that people make."""

    wobble: float  # standard deviation of the outline's displacement, in pixels
    misses: float  # chance of missing a small object; larger ones are missed less
    inventions: float  # false objects per 256 x 256 pixels
    accepts: float  # a pre-labelled object is left alone from this IoU up
    overlooks: float  # chance of leaving a worse one alone too

    def _draw(self, truth: Mask, prelabel: Mask | None, rng: Generator) -> Mask:
        answer = self._trace(self._notice(truth, rng), rng)
        if prelabel is not None:
            answer = np.where(self._left_alone(truth, prelabel, rng), prelabel, answer)
        # Busy tiles hold more that could be mistaken for change.
        clutter = 2 if truth.any() else 0.5
        count = rng.poisson(self.inventions * clutter * truth.size / TILE_PIXELS)
        return _add_boxes(answer, count, sides=(8, 28), highest=int(truth.max()), rng=rng)

    def _notice(self, truth: Mask, rng: Generator) -> Mask:
        noticed = truth.copy()
        for value in np.flatnonzero(np.bincount(truth.ravel())[1:]) + 1:
            objects, _ = ndimage.label(truth == value)
            areas = np.bincount(objects.ravel()).clip(SMALL_OBJECT)
            missed = rng.random(len(areas)) < self.misses * np.sqrt(SMALL_OBJECT / areas)
            missed[0] = False
            noticed[missed[objects]] = 0
        return noticed

    def _trace(self, noticed: Mask, rng: Generator) -> Mask:
        if not noticed.any():
            return noticed
        height, width = noticed.shape
        rows = np.arange(height)[:, None] + self.wobble * _smooth_noise(height, width, rng)
        columns = np.arange(width) + self.wobble * _smooth_noise(height, width, rng)
        traced: Mask = noticed[
            np.rint(rows).astype(np.intp).clip(0, height - 1),
            np.rint(columns).astype(np.intp).clip(0, width - 1),
        ]
        return traced

    def _left_alone(self, truth: Mask, prelabel: Mask, rng: Generator) -> NDArray[np.bool_]:
        """Where the pre-label stays as it is, decided object by object."""
        either = (truth > 0) | (prelabel > 0)
        objects, count = ndimage.label(either)
        right = np.bincount(objects[either & (truth == prelabel)], minlength=count + 1)
        areas = np.bincount(objects[either], minlength=count + 1)
        kept = (right >= self.accepts * areas) | (rng.random(count + 1) < self.overlooks)
        kept[0] = False
        # The surroundings go with the object, so that no sliver of a retraced outline is left.
        reach = 2 * int(np.ceil(4 * self.wobble)) + 1
        owner = np.where(either, objects, ndimage.maximum_filter(objects, reach))
        alone: NDArray[np.bool_] = kept[owner]
        return alone


@dataclass(frozen=True)
class Filler(SimulatedAnnotator):
    """Gives every pixel the same class."""

    value: int

    def _draw(self, truth: Mask, prelabel: Mask | None, rng: Generator) -> Mask:
        return np.full_like(truth, self.value)


@dataclass(frozen=True)
class Scribbler(SimulatedAnnotator):
    """Draws a few shapes without looking."""

    def _draw(self, truth: Mask, prelabel: Mask | None, rng: Generator) -> Mask:
        side = min(truth.shape)
        sides = (side // 16 + 1, side // 3 + 1)
        count = int(rng.integers(1, 7))
        return _add_boxes(np.zeros_like(truth), count, sides, int(truth.max()), rng)


@dataclass(frozen=True)
class Submitter(SimulatedAnnotator):
    """Presses Submit on whatever is on the canvas."""

    def _draw(self, truth: Mask, prelabel: Mask | None, rng: Generator) -> Mask:
        return np.zeros_like(truth) if prelabel is None else prelabel


@dataclass(frozen=True)
class Flawless(SimulatedAnnotator):
    def _draw(self, truth: Mask, prelabel: Mask | None, rng: Generator) -> Mask:
        return truth


PROFILES: Mapping[str, SimulatedAnnotator] = {
    "flawless": Flawless(),
    "expert": Tracer(wobble=0.7, misses=0.02, inventions=0.02, accepts=0.85, overlooks=0.05),
    "careful": Tracer(wobble=1.6, misses=0.1, inventions=0.15, accepts=0.7, overlooks=0.2),
    "careless": Tracer(wobble=4.5, misses=0.6, inventions=1.0, accepts=0.4, overlooks=0.6),
    "blank": Filler(0),
    "paint_all": Filler(1),
    "random": Scribbler(),
    "submit_only": Submitter(),
}


def _visible(mask: Mask) -> Mask:
    return np.where(mask == NODATA, np.uint8(0), mask)


def _smooth_noise(height: int, width: int, rng: Generator) -> NDArray[np.float64]:
    """(height, width) noise of unit variance that varies over `WOBBLE_SPAN` pixels."""

    def blend(size: int) -> NDArray[np.float64]:
        knots = np.arange(size // WOBBLE_SPAN + 2)
        weights = (1 - np.abs(np.arange(size)[:, None] / WOBBLE_SPAN - knots)).clip(0)
        unit: NDArray[np.float64] = weights / np.linalg.norm(weights, axis=1, keepdims=True)
        return unit

    down, across = blend(height), blend(width)
    return down @ rng.standard_normal((down.shape[1], across.shape[1])) @ across.T


def _add_boxes(
    mask: Mask, count: int, sides: tuple[int, int], highest: int, rng: Generator
) -> Mask:
    """Paint boxes of random size, place and class onto `mask`."""
    for _ in range(count):
        size = rng.integers(*sides, size=2, endpoint=True)
        top, left = rng.integers(np.maximum(mask.shape - size, 0), endpoint=True)
        mask[top : top + size[0], left : left + size[1]] = rng.integers(max(highest, 1)) + 1
    return mask
