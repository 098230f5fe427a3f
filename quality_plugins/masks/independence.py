"""Which answers on a tile are one person's own opinion, and which repeat another source."""

import hashlib
from collections import Counter

import numpy as np

from quality_plugins.masks.protocol import MaskTile
from quality_plugins.values import NODATA, Floats, Mask, as_mask, as_masks

ACCEPTED = 0.75
"""The votes shared by all who accept one pre-label: fewer than one person who corrects it."""


def is_blank(mask: Mask) -> bool:
    return not np.any((mask != 0) & (mask != NODATA))


def digest(mask: Mask) -> str:
    """Equal for equal masks, whatever their dtype."""
    pixels = np.ascontiguousarray(as_mask(mask))
    return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:16]


def is_untouched(answer: Mask, prelabel: Mask | None) -> bool:
    """Whether a drawing came back as it was shown. A blank pre-label is just an empty canvas."""
    if prelabel is None:
        return False
    answer, prelabel = as_masks({"the answer": answer, "its pre-label": prelabel})
    same = (answer == prelabel) | (answer == NODATA) | (prelabel == NODATA)
    return bool(same.all()) and not is_blank(answer)


def untouched(tile: MaskTile) -> set[str]:
    """Those who sent their pre-label back as it was."""
    return {
        name
        for name, answer in tile.answers.items()
        if is_untouched(answer, tile.prelabels.get(name))
    }


def vote_sizes(patterns: Mask, accepted: list[bool], *, discount_copies: bool) -> Floats:
    """How much of a vote each row of (annotators, patterns) is.

    All accepted pre-labels count as one source, even when they came from different versions of
    the model. Two hands never make the same drawing, so identical ones are one source too, but
    anyone can arrive at a blank mask alone.
    """
    drawings = [row.tobytes() for row in patterns]
    copies = Counter(drawings)
    sizes = np.ones(len(patterns))
    for index, drawing in enumerate(drawings):
        if accepted[index]:
            sizes[index] = ACCEPTED / sum(accepted)
        elif discount_copies and not is_blank(patterns[index]):
            sizes[index] = 1 / copies[drawing]
    return sizes
