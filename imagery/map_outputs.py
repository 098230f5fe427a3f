"""Saving maps in the form that an output's name asks for."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imagery.acquisition import Address
from imagery.errors import ImageryError
from imagery.layers import DRIVERS
from imagery.map_files import Map, write_map
from imagery.map_reading import open_map
from imagery.masks import NODATA
from imagery.polygon_files import write_polygons
from imagery.polygons import polygons_of
from imagery.writing import mask_strip, write_raster

RASTERS = (".tif", ".tiff", ".png")


@dataclass(frozen=True)
class Output:
    path: Path
    is_folder: bool = False  # Of rasters, each named after its scene.
    least_area: float = 0

    def __post_init__(self) -> None:
        if not (self.is_vector or self.is_folder or self.path.suffix.lower() in RASTERS):
            endings = ", ".join([".tif", ".png", *DRIVERS])
            raise ImageryError(f"Cannot write {self.path}. Give it one of the endings {endings}.")
        if self.least_area and not self.is_vector:
            raise ImageryError(f"A least area is for polygons. Name a {' or '.join(DRIVERS)} file.")

    @property
    def is_vector(self) -> bool:
        return self.path.suffix.lower() in DRIVERS

    def check_spares(self, inputs: Iterable[Address], names: Iterable[str]) -> None:
        """Maps are named after their scenes, as the scenes' own files often are."""
        inside = (self.path / f"{name}{suffix}" for name in names for suffix in RASTERS)
        if written := {p.resolve() for p in (self.path, *inside) if p.exists()}:
            for path in written.intersection(Path(each).resolve() for each in inputs):
                raise ImageryError(f"{path} is one of the inputs. Name another output.")

    def save(self, maps: Iterable[Map]) -> dict[str, int]:
        """Gives how many maps, or how many polygons."""
        if self.is_vector:
            return {"polygons": self._save_polygons(maps)}
        return {"maps": len([self._save_raster(each) for each in maps])}

    def _save_raster(self, each: Map) -> Path:
        path = self.path
        if self.is_folder:
            is_picture = each.spec.grid.is_plain and not each.spec.more_bands
            path /= each.name + (".png" if is_picture else ".tif")
        if path.suffix.lower() == ".png":
            masks = (np.where(s[1], s[0], np.uint8(NODATA)) for s in each.strips_from(0))
            write_raster(
                path, each.spec.grid, (mask_strip(m, len(each.spec.legend)) for m in masks)
            )
        else:
            write_map(path, each)
        return path

    def _save_polygons(self, maps: Iterable[Map]) -> int:
        rasters, found = self.path.with_name(f".{self.path.name}.maps"), {}
        for each in maps:
            write_map(path := rasters / f"{each.name}.tif", each)
            with open_map(path) as file:
                found[each.name] = polygons_of(file, self.least_area)
        write_polygons(self.path, found)
        shutil.rmtree(rasters)
        return sum(len(polygons.shapes) for polygons in found.values())
