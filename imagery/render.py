"""8-bit pictures of source pixels, for people to look at."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from imagery.bands import colour_bands
from imagery.errors import ImageryError
from imagery.preparation import Baseline
from imagery.scene import Pixels, Scene

Rgb = NDArray[np.uint8]
"""(height, width, 3)."""

FLAT = 1e-3  # Deviations. So that a band of one value is grey, and not black like nodata.
DARKEST_MIDDLE = 0.35
DARK = 32  # One band that stays under this holds classes or counts, and is stretched.
ZOOM = 5


@dataclass(frozen=True)
class Stretch:
    """Which bands, from 0, show as red, green and blue, and the values that show as 0 and 255."""

    bands: list[int]
    low: list[float]
    high: list[float]
    gamma: float = 1


def fit_stretches(
    scene: Scene, baseline: Baseline, display_bands: Sequence[int] = (), *, balance: bool = True
) -> list[Stretch]:
    """One stretch for each date of a whole scene, so that its tiles look alike.

    The dates are balanced on the ground that did not change (Canty and Nielsen, 2008), and share
    one range. So a flip shows the change, even where that is most of the scene.
    `display_bands` count from 1. The last date of an 8-bit picture is shown as it is, and without
    `balance` so is the first.
    """
    bands, gamma = _display_bands(scene, display_bands), 1.0
    mean, deviation = baseline.alteration.mean[:, bands], baseline.alteration.deviation[:, bands]
    is_picture = scene.layout.bands <= 3 and all(date.is_8_bit for date in scene.dates)
    if is_picture and (scene.layout.bands > 1 or baseline.percentiles.max() > DARK):
        if not balance:
            return [Stretch(bands, [0.0] * 3, [255.0] * 3) for _ in scene.dates]
        # One gain for all three, since a picture's colours are what people go by.
        mean, deviation = (x.mean(axis=1, keepdims=True).repeat(3, 1) for x in (mean, deviation))
        low, high = (np.array([[0], [255]]) - mean[-1]) / deviation[-1]
    else:
        lows, middles, highs = (baseline.percentiles[..., bands] - mean) / deviation
        low, high = lows.min(axis=0) - FLAT, highs.max(axis=0) + FLAT
        # Cloud or snow at the top of the range would leave the land nearly black.
        middle = float(np.mean((middles - low) / (high - low)))
        gamma = float(np.clip(math.log(DARKEST_MIDDLE, np.clip(middle, 0.01, 0.99)), 0.4, 1))
    ends = zip(mean + low * deviation, mean + high * deviation, strict=True)
    return [Stretch(bands, lo.tolist(), hi.tolist(), gamma) for lo, hi in ends][: len(scene.dates)]


def render(pixels: Pixels, date: int, stretch: Stretch) -> Rgb:
    """One date, black where any date has no data."""
    low, high = np.array([stretch.low, stretch.high])
    values = np.moveaxis(pixels.bands[date, stretch.bands], 0, -1)
    shares = ((np.where(pixels.valid[..., None], values, low) - low) / (high - low)).clip(0, 1)
    return np.asarray((255 * shares**stretch.gamma).round(), np.uint8)


def png(picture: Rgb) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()


def marked(picture: Rgb) -> Rgb:
    """Enlarged, with cross hairs that point at the middle pixel and leave it in view."""
    large = Image.fromarray(picture.repeat(ZOOM, axis=0).repeat(ZOOM, axis=1))
    pen, middle = ImageDraw.Draw(large), np.array(large.size) // 2
    for colour, width in (("black", 4), ("yellow", 2)):
        for direction in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
            ends = middle + np.outer((1.5 * ZOOM, 7 * ZOOM), direction)
            pen.line(ends.ravel().tolist(), colour, width)
    return np.asarray(large)


def _display_bands(scene: Scene, chosen: Sequence[int]) -> list[int]:
    count = scene.layout.bands
    if chosen and max(chosen) > count:
        raise ImageryError(
            f"display_bands names band {max(chosen)} but {scene.name} has {count}. "
            "Correct it in terraloop.toml."
        )
    named = [band - 1 for band in chosen] or colour_bands(scene.dates[0].names)
    return named or ([0, 1, 2] if count >= 3 else [0, 0, 0])
