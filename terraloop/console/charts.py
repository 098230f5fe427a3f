"""Where a chart's marks go, in percent of its width and height. The templates draw them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

TICKS = 4


@dataclass(frozen=True)
class Axis:
    high: float
    step: float

    @classmethod
    def over(cls, values: Sequence[float], *, whole: bool = False) -> "Axis":
        """From 0 to a round number."""
        high = max(values)
        rough = (high or 1) / TICKS
        power = 10 ** math.floor(math.log10(rough))
        step = max(next(n * power for n in (1, 2, 5, 10) if n * power >= rough), whole)
        return cls(max(math.ceil(high / step), 1) * step, step)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        count = round(self.high / self.step)
        digits = max(0, -math.floor(math.log10(self.step)))
        values = (n * self.step for n in range(count + 1))
        return [(self.place(value), f"{value:,.{digits}f}") for value in values]

    def place(self, value: float) -> float:
        return round(100 * value / self.high, 2)


@dataclass(frozen=True)
class Line:
    x: Axis
    y: Axis
    points: list[tuple[float, float]]  # From the left, and from the top.


def line(xs: Sequence[float], ys: Sequence[float]) -> Line:
    x, y = Axis.over(xs, whole=True), Axis.over(ys)
    return Line(x, y, [(x.place(a), 100 - y.place(b)) for a, b in zip(xs, ys, strict=True)])


def counts(values: Sequence[int]) -> Axis:
    return Axis.over(values, whole=True)
