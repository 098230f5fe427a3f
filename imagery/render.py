"""8-bit pictures of source pixels, for people to look at."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imagery.errors import ImageryError
from imagery.scene import Pixels, Scene

Rgb = NDArray[np.uint8]
"""(height, width, 3)."""

SAMPLE_SIDE = 512
PERCENTILES = (1, 99)
COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Stretch:
    """Which bands, from 0, show as red, green and blue, and the values that show as 0 and 255."""

    bands: list[int]
    low: list[float]
    high: list[float]


def fit_stretches(scene: Scene, display_bands: Sequence[int] = ()) -> list[Stretch]:
    """One stretch for each date of a whole scene, so that its tiles look alike.

    `display_bands` count from 1. Ordinary 8-bit pictures are shown as they are.
    """
    bands = _display_bands(scene, display_bands)
    if scene.band_count <= 3 and all(raster.dtype == "uint8" for raster in scene.dates):
        return [Stretch(bands, [0.0] * 3, [255.0] * 3) for _ in scene.dates]
    sample = scene.read(step=max(1, max(scene.grid.width, scene.grid.height) // SAMPLE_SIDE))
    if not sample.valid.any():
        sample = scene.read()
    low, high = np.percentile(sample.bands[:, bands][..., sample.valid], PERCENTILES, axis=-1)
    return [Stretch(bands, lo.tolist(), hi.tolist()) for lo, hi in zip(low, high, strict=True)]


def render(pixels: Pixels, date: int, stretch: Stretch) -> Rgb:
    """One date, black where any date has no data."""
    low, high = np.array([stretch.low, stretch.high], np.float32)
    values = np.moveaxis(pixels.bands[date, stretch.bands], 0, -1)
    values = np.where(pixels.valid[..., None], values, low) - low
    scaled = values * (255 / np.where(high > low, high - low, 1))
    return np.asarray(scaled.round().clip(0, 255), np.uint8)


def png(picture: Rgb) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _display_bands(scene: Scene, chosen: Sequence[int]) -> list[int]:
    first = scene.dates[0]
    if chosen:
        if max(chosen) > scene.band_count:
            raise ImageryError(
                f"display_bands names band {max(chosen)} but {first.path} has "
                f"{scene.band_count}. Correct it in terraloop.toml."
            )
        return [band - 1 for band in chosen]
    if set(COLOURS) <= set(first.band_names):
        return [first.band_names.index(colour) for colour in COLOURS]
    return [0, 1, 2] if scene.band_count >= 3 else [0, 0, 0]
