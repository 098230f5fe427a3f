"""What a smart tool sends: clicks and a box that point at one object."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from label_configs.results import Region, Result, Tool
from label_configs.tracing import Pen, trace

MOST_CLICKS = 32


@dataclass(frozen=True)
class Prompt:
    """Positions are x and y, as shares of the image's width and height."""

    date: int
    pen: Pen
    clicks: Sequence[tuple[float, float, bool]]  # With whether each is on the object.
    box: tuple[float, float, float, float] | None  # Left, top, right and bottom.

    @classmethod
    def of(cls, regions: Sequence[Region], date: int, pen: Pen) -> "Prompt | None":
        """None where nothing points at an object."""
        clicks = [
            (r.value.x / 100, r.value.y / 100, r.is_positive)
            for r in regions
            if r.type.startswith("keypoint")
        ]
        boxes = [
            (v.x / 100, v.y / 100, (v.x + v.width) / 100, (v.y + v.height) / 100)
            for v in (r.value for r in regions if r.tool == Tool.RECTANGLE)
        ]
        if not (boxes or any(is_on for _, _, is_on in clicks)):
            return None
        return cls(date, pen, clicks[-MOST_CLICKS:], boxes[-1] if boxes else None)

    def reply(self, painted: NDArray[np.bool_]) -> Result:
        # The editor would take a second suggestion with the same ids for the first.
        return trace(painted.view(np.uint8), {1: self.pen}, f"{secrets.token_hex(4)}-")
