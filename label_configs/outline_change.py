"""The question of a change campaign: outline what changed between two dates."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from label_configs.results import Mask, Shape, brush_region, draw, parse

CHANGED = "Changed"
NO_CHANGE = "No change"
CANNOT_TELL = "Cannot tell"
# Each region is a canvas of its own in the editor, which slows as they multiply.
MAX_REGIONS = 12


@dataclass(frozen=True)
class OutlineChange:
    """`brief` tells annotators, in plain text, what counts as change."""

    brief: str
    name: str = "outline"
    legend: tuple[str, ...] = (NO_CHANGE, CHANGED)
    views: tuple[str, ...] = ("before", "after")

    def config(self) -> str:
        return files(__package__).joinpath("outline_change.xml").read_text("utf-8")

    def instructions(self) -> str:
        keys = files(__package__).joinpath("outline_change.html").read_text("utf-8")
        return f"<p>{html.escape(self.brief)}</p>{keys}"

    def task_data(self, urls: Mapping[str, str]) -> dict[str, str]:
        before = quote(urls["before"], safe=":/%[]@")
        return {**urls, "css": f'<style>.change{{--before:url("{before}")}}</style>'}

    def to_result(self, value: Mask) -> list[dict[str, Any]]:
        """One region for each object, so that a false one goes with a click and a key.

        Past MAX_REGIONS, a class's largest objects share one, since they are the least often false.
        """
        regions = (
            brush_region(painted, label, "brush", "after")
            for number, label in enumerate(self.legend[1:], 1)
            for painted in _regions(value == number)
        )
        return [{"id": f"region{n}", **region} for n, region in enumerate(regions, 1)]

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        """A verdict outranks whatever is on the canvas, which the editor hides to show that."""
        regions = parse(result)
        verdicts = {c for r in regions if r.from_name == "verdict" for c in r.value.choices}
        if CANNOT_TELL in verdicts:
            return None
        return draw([] if NO_CHANGE in verdicts else regions, shape, self.legend[1:])


def _regions(painted: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
    if not painted.any():
        return []
    objects, count = ndimage.label(painted, np.ones((3, 3)))
    smallest_first = np.argsort(np.bincount(objects.ravel())[1:], kind="stable")
    region_of = np.zeros(count + 1, np.uint8)
    region_of[smallest_first + 1] = np.minimum(np.arange(count) + 1, MAX_REGIONS)
    regions = region_of[objects]
    return [regions == n for n in range(1, min(count, MAX_REGIONS) + 1)]
