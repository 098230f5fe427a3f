"""Masks and doubt as see-through pictures, to lay over a rendering."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from imagery.masks import NODATA, Mask

FILL, EDGE = 110, 255  # Opacity.
# Of Okabe and Ito, which people with colour blindness can tell apart.
RIGHT, MISSED, EXTRA = "#00d49b", "#56b4e9", "#ff6a00"
COOL, HOT = (255, 224, 64, 0), (255, 40, 40, 235)


def tinted(mask: Mask, colours: Sequence[str], *, background: bool = False) -> Image.Image:
    """Each class in its colour, with a solid edge. Class 0 is clear, unless it is asked for."""
    palette = np.zeros((256, 4), np.uint8)
    palette[: len(colours)] = [(*ImageColor.getrgb(colour)[:3], FILL) for colour in colours]
    palette[0, 3] *= background
    picture, around = palette[mask], np.pad(mask, 1, mode="edge")
    beside = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    picture[np.any([mask != other for other in beside], axis=0) & (picture[..., 3] > 0), 3] = EDGE
    return Image.fromarray(picture)


def mistakes(answer: Mask, truth: Mask) -> Image.Image:
    """What is right, what was left out, and what was drawn that is not there or is another."""
    is_known = (truth != NODATA) & (answer != NODATA)
    kinds = np.select([answer == truth, answer == 0], [truth > 0, 2], 3) * is_known
    return tinted(kinds.astype(np.uint8), [RIGHT, RIGHT, MISSED, EXTRA])


def heat(shares: NDArray[np.floating]) -> Image.Image:
    """Clear at 0, through yellow, to red at 1."""
    ramp = np.linspace(COOL, HOT, 256).astype(np.uint8)
    return Image.fromarray(ramp[(shares.clip(0, 1) * 255).astype(np.uint8)])


def disagreement(answers: Sequence[Mask]) -> Image.Image:
    """Hottest where no more than half back the commonest class."""
    stack = np.stack(answers)
    backers = np.max([(stack == value).sum(axis=0) for value in np.unique(stack)], axis=0)
    return heat(2 * (1 - backers / len(answers)))
