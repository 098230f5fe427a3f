"""From one coordinate system to another."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEGREES = "EPSG:4326"
GEOCENTRIC = "EPSG:4978"


def reproject(points: NDArray[np.float64], source: object, target: object) -> NDArray[np.float64]:
    """Points as (..., 2 or 3), with x or longitude first. Those off the Earth become infinite."""
    return np.stack(_transformer(source, target).transform(*np.moveaxis(points, -1, 0)), axis=-1)


@cache
def _transformer(source: object, target: object) -> Any:
    from pyproj import Transformer

    return Transformer.from_crs(source, target, always_xy=True)
