"""A tile reduced to its distinct vote patterns.

Pixels on which everyone voted alike are interchangeable to every method here. So the methods run
on some hundreds of patterns and their counts, and only the result is painted back.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quality_plugins.errors import QualityError
from quality_plugins.masks.protocol import MaskTile, MergedMask
from quality_plugins.runs import runs
from quality_plugins.values import NODATA, Counts, Floats, Mask, as_masks

Indices: TypeAlias = NDArray[np.intp]
Value = TypeVar("Value", bound=np.generic)

TIE = 1e-9
"""Scores this close are tied, so that rounding never decides a pixel."""


@dataclass(frozen=True, eq=False)
class Votes:
    annotators: tuple[str, ...]  # sorted, so that no result depends on the order of the answers
    classes: int
    patterns: Mask  # (annotators, patterns)
    counts: Floats  # (patterns,) pixels
    run_patterns: Indices
    run_lengths: Counts
    shape: tuple[int, ...]

    @classmethod
    def of(cls, tile: MaskTile, classes: int) -> Self:
        annotators = tuple(sorted(tile.answers))
        masks = as_masks(named_answers(tile), classes)
        values, lengths = runs(masks)
        patterns, index = distinct(list(values), classes)
        counts = np.bincount(index, lengths).astype(np.float64)
        return cls(annotators, classes, patterns, counts, index, lengths, masks[0].shape)

    @cached_property
    def ballots(self) -> Floats:
        """(annotators, classes, patterns): 1 for the class chosen, and all 0 for nodata."""
        return one_hot(self.patterns, self.classes)

    @cached_property
    def shares(self) -> Floats:
        """(classes, patterns): each class's share of the votes cast."""
        tally: Floats = self.ballots.sum(axis=0)
        shares: Floats = tally / np.maximum(tally.sum(axis=0), 1)
        return shares

    @cached_property
    def painted(self) -> Floats:
        """(annotators, patterns): the pixels that each person answered and anyone painted."""
        anyone = self.shares[1:].any(axis=0)
        pixels: Floats = (self.patterns != NODATA) * (self.counts * anyone)
        return pixels

    def error_rates(self, posterior: Floats) -> Floats:
        """Each person's expected share of wrong pixels, given (classes, patterns) probabilities."""
        wrong = 1 - np.einsum("acp,cp->ap", self.ballots, posterior)
        rates: Floats = (wrong * self.painted).sum(axis=1) / self.painted.sum(axis=1).clip(1)
        return rates.clip(0, 1)

    def merged(self, label: Indices, posterior: Floats) -> MergedMask:
        """Paint a class for each pattern, with its probability in (classes, patterns)."""
        chosen = one_hot(label, self.classes)
        support = (posterior * chosen).sum(axis=0)
        answered = self.shares.any(axis=0)
        rates = self.error_rates(chosen)
        return MergedMask(
            mask=self._paint(np.where(answered, label, NODATA).astype(np.uint8)),
            confidence=self._paint((support * answered).astype(np.float32)),
            error_rates=dict(zip(self.annotators, rates.tolist(), strict=True)),
        )

    def _paint(self, values: NDArray[Value]) -> NDArray[Value]:
        return values[self.run_patterns].repeat(self.run_lengths).reshape(self.shape)


def named_answers(tile: MaskTile) -> dict[str, ArrayLike]:
    """The answers in sorted order of annotator, under the names that errors give them."""
    if not tile.answers:
        raise QualityError("the tile has no answers: give at least one.")
    return {f"the answer of {name}": tile.answers[name] for name in sorted(tile.answers)}


def distinct(rows: Sequence[Mask], classes: int) -> tuple[Mask, Indices]:
    """The distinct columns of (rows, n) values, and which of them each of the n columns is."""
    base = classes + 1
    codes = np.zeros(len(rows[0]), dtype=np.min_scalar_type(min(base ** len(rows), 2**63)))
    span = 1
    for row in rows:
        if span * base > 2**63:
            seen, renumbered = np.unique(codes, return_inverse=True)
            codes, span = renumbered.astype(codes.dtype), len(seen)
        codes *= base
        codes += row + np.uint8(1)  # nodata wraps round to 0
        span *= base
    _, first, index = np.unique(codes, return_index=True, return_inverse=True)
    return np.stack([row[first] for row in rows]), index


def one_hot(values: NDArray[np.integer], classes: int) -> Floats:
    """(..., patterns) class indices to (..., classes, patterns) indicators."""
    indicators: Floats = (values[..., None, :] == np.arange(classes)[:, None]).astype(np.float64)
    return indicators


def lowest_best(scores: Floats) -> Indices:
    """The best class of each pattern in (classes, patterns); in a tie, the lowest."""
    best: Indices = (scores >= scores.max(axis=0) - TIE).argmax(axis=0)
    return best


def highest_best(scores: Floats) -> Indices:
    """The best class of each pattern in (classes, patterns); in a tie, the highest."""
    return len(scores) - 1 - lowest_best(scores[::-1])


def softmax(scores: Floats) -> Floats:
    """(classes, patterns) log-probabilities, up to a constant, to probabilities."""
    odds: Floats = np.exp(scores - scores.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


def log(probabilities: Floats) -> Floats:
    """A logarithm that stays finite at 0, so that certainty never turns into NaN."""
    logs: Floats = np.log(np.maximum(probabilities, np.finfo(np.float64).tiny))
    return logs
