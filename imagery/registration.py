"""How far one date's content lies from another's, to a fraction of a pixel.

Dates are compared by the directions of their edges (Fitch and others, "Orientation Correlation",
2002), with the angles doubled so that an edge still matches when its contrast has reversed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from imagery.scene import Pixels, Scene

SIDE = 384  # Holds any tile of about 256 pixels.
REACH = 64  # The largest shift that is looked for.
SMOOTHING = 0.9
# The best match must lead any other by so much. Or, among many pixels, by a little, and stand so
# many deviations above the rest: unrelated scenes reach 1.3 and 5.
CLEAR_LEAD, SLIGHT_LEAD, DEVIATIONS, MANY_PIXELS = 1.5, 1.05, 5.8, 256 * 256
PEAK = 5  # Pixels from the best match that are still part of it.
FEWEST_PIXELS = 24 * 24
# Pixels. Under this, resampling would blur more than it mends.
TOLERANCE = 0.5
# Pictures with no georeference were aligned by whoever cut them, and their masks fit them so.
PICTURE_TOLERANCE = 4


@dataclass(frozen=True)
class Shift:
    """Where the later date's content lies, in pixels from the earlier date's."""

    right: float
    down: float
    corrected: bool

    def __str__(self) -> str:
        across = f"{abs(self.right):.2f} pixels {'left' if self.right < 0 else 'right'}"
        along = f"{abs(self.down):.2f} {'up' if self.down < 0 else 'down'}"
        return f"{across} and {along}, {'corrected' if self.corrected else 'left alone'}"


def aligned(scene: Scene) -> tuple[Scene, Shift | None]:
    """The scene with its later date on its earlier. There is no shift if they match nowhere."""
    if (found := measure(scene.sample())) is None:
        return scene, None
    tolerance = PICTURE_TOLERANCE if scene.grid.is_plain else TOLERANCE
    shift = Shift(*found, corrected=max(map(abs, found)) > tolerance)
    return scene.shifted(found) if shift.corrected else scene, shift


def measure(sample: Sequence[Pixels]) -> tuple[float, float] | None:
    """Right and down. All patches vote at once, so that real change in some does not mislead."""
    usable = [pixels for pixels in sample if np.count_nonzero(pixels.valid) >= FEWEST_PIXELS]
    if not usable:
        return None
    cross = sum(_cross_spectrum(pixels) for pixels in usable)
    # Half whitened: that sharpens the peak, without giving noise an equal say.
    cross = cross / np.sqrt(scipy.ndimage.uniform_filter(np.abs(cross), 9, mode="wrap").clip(1e-9))
    lags = np.arange(-REACH, REACH + 1)
    surface = scipy.fft.ifft2(cross).real[np.ix_(lags, lags)]
    row, column = np.unravel_index(surface.argmax(), surface.shape)
    is_far = np.hypot(*np.ix_(lags - lags[row], lags - lags[column])) > PEAK
    best, are_many = surface[row, column], sum(p.valid.sum() for p in usable) > MANY_PIXELS
    lead = SLIGHT_LEAD if are_many and best > DEVIATIONS * surface.std() else CLEAR_LEAD
    if not best > lead * max(surface[is_far].max(), 0):
        return None
    # The same surface, worked out finely around its peak (Guizar-Sicairos and others, 2008).
    rows, columns = (lags[index] + np.linspace(-1, 1, 201) for index in (row, column))
    down, across = (
        np.exp(2j * np.pi * np.outer(x, scipy.fft.fftfreq(SIDE))) for x in (rows, columns)
    )
    row, column = np.unravel_index((down @ cross @ across.T).real.argmax(), (201, 201))
    return round(float(columns[column]), 2) + 0, round(float(rows[row]), 2) + 0


def _cross_spectrum(pixels: Pixels) -> NDArray[np.complex64]:
    # The rim of the data is an edge that both dates share, whatever their shift.
    inside = scipy.ndimage.minimum_filter(pixels.valid, 9, mode="constant").astype(np.float32)
    weight = scipy.ndimage.uniform_filter(inside, 9, mode="constant") * inside
    before, after = (
        scipy.fft.fft2(_directions(pixels.bands[date], pixels.valid, weight), (SIDE, SIDE))
        for date in (0, -1)
    )
    return np.asarray(after * before.conj())


def _directions(
    bands: NDArray[np.generic], valid: NDArray[np.bool_], weight: NDArray[np.float32]
) -> NDArray[np.complex64]:
    doubled = np.zeros(valid.shape, np.complex64)
    for band in bands:
        values = np.where(valid, band, 0).astype(np.float32)
        values /= values[valid].std() or 1
        down, across = np.gradient(scipy.ndimage.gaussian_filter(values, SMOOTHING, truncate=3))
        doubled += (across + 1j * down) ** 2
    strength = np.abs(doubled)
    doubled /= strength + np.median(strength[valid]) + 1e-9
    return np.asarray((doubled - (doubled * weight).sum() / (weight.sum() or 1)) * weight)
