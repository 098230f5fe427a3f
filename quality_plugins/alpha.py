"""Krippendorff's alpha: 1 is perfect agreement, 0 is chance, and below 0 is systematic dissent.

Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011). Anyone may skip any unit. Alpha
is None where it is undefined: no unit has two answers, or all of those answers are the same.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from quality_plugins.choices.votes import Votes
from quality_plugins.errors import QualityError
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.masks.votes import Votes as PixelVotes
from quality_plugins.values import Floats

Level: TypeAlias = Literal["nominal", "ordinal", "interval", "ratio"]


def choice_alpha(
    votes: Votes, level: Level = "nominal", values: Sequence[float] | None = None
) -> float | None:
    """`values` is the number that each class stands for. By default that is its index."""
    scale = (
        np.arange(votes.classes, dtype=np.float64) if values is None else np.array(values, float)
    )
    if scale.shape != (votes.classes,) or not np.isfinite(scale).all():
        raise QualityError(
            f"values is {values}: give a number for each of {votes.classes} classes."
        )
    return _alpha(_coincidences(votes.tally(), np.ones(len(votes.tasks))), level, scale)


def mask_alpha(tiles: Iterable[MaskTile], classes: int) -> float | None:
    """Nominal alpha with every pixel as a unit. Nodata is a missing answer."""
    total = np.zeros((classes, classes))
    for tile in tiles:
        if tile.answers:
            votes = PixelVotes.of(tile, classes)
            total += _coincidences(votes.ballots.sum(axis=0).T, votes.counts)
    return _alpha(total, "nominal", np.arange(classes, dtype=np.float64))


def _coincidences(tally: Floats, units: Floats) -> Floats:
    """(classes, classes) pairs of answers, from (rows, classes) tallies of `units` units each."""
    others = tally.sum(axis=1) - 1
    weighted = tally * (units * (others > 0) / others.clip(1))[:, None]
    pairs: Floats = weighted.T @ tally - np.diag(weighted.sum(axis=0))
    return pairs


def _alpha(coincidences: Floats, level: Level, scale: Floats) -> float | None:
    totals = coincidences.sum(axis=0)
    distance = _distances(level, scale, totals)
    expected = totals @ distance @ totals
    if expected == 0:
        return None
    return float(1 - (totals.sum() - 1) * (coincidences * distance).sum() / expected)


def _distances(level: Level, scale: Floats, totals: Floats) -> Floats:
    difference = np.subtract.outer(scale, scale)
    match level:
        case "nominal":
            difference = np.sign(difference)
        case "ordinal":
            mid_ranks = np.sign(difference) @ totals / 2
            difference = np.subtract.outer(mid_ranks, mid_ranks)
        case "ratio":
            if scale.min() < 0:
                raise QualityError(f"a ratio scale cannot hold {scale.min():g}: use interval.")
            difference /= np.where(difference == 0, 1, np.add.outer(scale, scale))
        case "interval":
            pass
        case _:
            raise QualityError(f"level is {level!r}: choose one of {', '.join(get_args(Level))}.")
    squared: Floats = difference**2
    return squared
