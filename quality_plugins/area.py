"""Area and accuracy from a stratified random sample of a map.

The estimates and their margins are those of Olofsson and others, "Good practices for estimating
area and assessing accuracy of land change", 2014, for strata that may split the map's classes
(Stehman, 2014).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from quality_plugins.errors import QualityError

Z = 1.96
FEWEST = 2  # Points in a stratum, for it to have a variance.

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Figure:
    """`margin` is 1.96 standard errors, as published. `low` to `high` is the 95% interval to quote.

    The margin is 0 for a stratum in which no point was wrong, however large it is, and so it is too
    narrow for a rare class. The interval combines each stratum's Jeffreys interval (Zou and
    Donner, 2008), and nears the other as the counts grow.
    """

    value: float
    margin: float
    low: float
    high: float


@dataclass(frozen=True)
class ClassEstimate:
    mapped: float
    area: Figure
    users_accuracy: Figure | None  # None for a class that the map lacks.
    producers_accuracy: Figure | None  # None for a class that no point was.


@dataclass(frozen=True)
class Estimate:
    overall_accuracy: Figure
    classes: list[ClassEstimate]


def estimate(counts: ArrayLike, areas: ArrayLike, mapped: ArrayLike | None = None) -> Estimate:
    """`counts` are of points as (strata, true classes), and `areas` are the strata's, in any unit.

    `mapped` is the map's class in each stratum. By default there is one stratum for each class.
    """
    table, sizes = np.asarray(counts, float), np.asarray(areas, float)
    said = np.arange(sizes.size) if mapped is None else np.asarray(mapped)
    _check(table, sizes, said)
    table, said, sizes = table[sizes > 0], said[sizes > 0], sizes[sizes > 0]
    points = table.sum(axis=1)
    classes = []
    for number, hits in enumerate(table.T):
        own = np.where(said == number, sizes, 0.0)
        found, missed = _total(hits, points, own), _total(hits, points, sizes - own)
        users = _total(hits, points, own / own.sum()) if own.any() else None
        producers = _share(found, missed) if hits.any() else None
        classes.append(
            ClassEstimate(float(own.sum()), _total(hits, points, sizes), users, producers)
        )
    right = table[np.arange(len(said)), said]
    return Estimate(_total(right, points, sizes / sizes.sum()), classes)


def allocate(areas: Sequence[float], points: int) -> list[int]:
    """Half evenly, so that rare strata are measured, and half by area, where the variance is."""
    sizes = np.asarray(areas, float)
    exists = sizes > 0
    if not exists.any() or points < 2 * FEWEST * exists.sum():
        raise QualityError(
            f"{points} points are too few for {exists.sum()} strata: "
            f"ask for {2 * FEWEST * exists.sum()} or more."
        )
    shares = (exists / exists.sum() + sizes / sizes.sum()) / 2
    return _rounded(points * shares)


def in_proportion(areas: Sequence[float], points: int) -> list[int]:
    """By area, but with the fewest that a variance needs in each stratum that has any."""
    sizes = np.asarray(areas, float)
    fewest = FEWEST * (sizes > 0)
    if points < fewest.sum():
        raise QualityError(f"{points} points are too few: ask for {fewest.sum()} or more.")
    wanted = (points * sizes / sizes.sum() - fewest).clip(0)
    return _rounded(fewest + (points - fewest.sum()) * wanted / (wanted.sum() or 1))


def _rounded(counts: Floats) -> list[int]:
    """So that they keep their sum."""
    return list(map(int, np.diff(np.floor(counts.cumsum() + 0.5), prepend=0)))


def _total(hits: Floats, points: Floats, weights: Floats) -> Figure:
    """The weighted sum of the strata's proportions."""
    shares = hits / points
    low, high = (
        scipy.special.betaincinv(hits + 0.5, points - hits + 0.5, q) for q in (0.025, 0.975)
    )
    errors = np.sqrt(shares * (1 - shares) / (points - 1))
    margin, below, above = (
        float(np.linalg.norm(weights * each.clip(0)))
        for each in (Z * errors, shares - low, high - shares)
    )
    value = float(weights @ shares)
    return Figure(value, margin, max(value - below, 0), value + above)


def _share(part: Figure, rest: Figure) -> Figure:
    """part / (part + rest), of two independent totals (Donner and Zou, 2012)."""

    def lowest(a: Figure, b: Figure) -> float:
        top, both = a.low * (2 * a.value - a.low), a.value * b.value
        bottom = both + np.sqrt(max(both**2 - top * b.high * (2 * b.value - b.high), 0))
        return float(top / (top + bottom)) if top > 0 else 0.0

    whole = part.value + rest.value
    margin = float(np.hypot(rest.value * part.margin, part.value * rest.margin)) / whole**2
    return Figure(part.value / whole, margin, lowest(part, rest), 1 - lowest(rest, part))


def _check(counts: Floats, areas: Floats, mapped: NDArray[np.generic]) -> None:
    if counts.ndim != 2 or not areas.shape == mapped.shape == counts.shape[:1]:
        raise QualityError(
            f"counts of shape {counts.shape} do not go with {areas.size} areas and {mapped.size} "
            "mapped classes: give a row, an area and a class for each stratum."
        )
    is_class = mapped.dtype.kind in "iu" and np.isin(mapped, range(counts.shape[1])).all()
    if not (is_class and (counts >= 0).all() and (areas >= 0).all() and areas.any()):
        raise QualityError(
            "a count or area is negative or missing, or a mapped class has no column: correct it."
        )
    if (short := np.flatnonzero((areas > 0) & (counts.sum(axis=1) < FEWEST))).size:
        raise QualityError(f"stratum {short[0]} has fewer than {FEWEST} points: label more of it.")
