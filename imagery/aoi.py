"""An area of interest: the part of a scene that is to be labelled, mapped and measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.features import geometry_mask
from shapely.geometry.base import BaseGeometry

from imagery.grid import Window
from imagery.raster import Placed
from imagery.vectors import read_layer

INSET = 0.5  # Pixels. A window that the area only grazes holds none of its pixels.


@dataclass(frozen=True)
class Aoi:
    shape: BaseGeometry  # In the scene's columns and rows.

    @classmethod
    def read(cls, path: Path, scene: Placed) -> "Aoi":
        _, shapes = read_layer(path).on(scene)
        return cls(shapely.union_all(shapely.make_valid(shapes, method="structure")))

    def touching(self, windows: Sequence[Window]) -> list[Window]:
        shapely.prepare(self.shape)
        touches = shapely.intersects(self.shape, boxes(windows, INSET))
        return [window for window, does in zip(windows, touches, strict=True) if does]

    def inside(self, window: Window) -> NDArray[np.bool_]:
        """Which of a window's pixels have their centre in it."""
        size, (box,) = (window.height, window.width), boxes([window])
        if (part := shapely.intersection(self.shape, box)).area in (0, box.area):
            return np.full(size, part.area > 0)
        corner = Affine.translation(window.left, window.top)
        return np.asarray(geometry_mask([part], size, corner, invert=True))


def boxes(windows: Sequence[Window], inset: float = 0) -> NDArray[np.object_]:
    left, top, width, height = np.reshape(windows, (-1, 4)).T
    corners = left + inset, top + inset, left + width - inset, top + height - inset
    return np.asarray(shapely.box(*corners))
