"""When a label needs another answer, an expert, or a second look."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from quality_plugins.accuracy import iou
from quality_plugins.errors import QualityError
from quality_plugins.masks.independence import digest, is_blank, untouched
from quality_plugins.masks.protocol import MaskTile, MergedMask
from quality_plugins.values import NODATA, Mask, as_mask

# All of these are IoUs.
CLUELESS = 0.1
TRUSTED = 0.6
EXPERT = 0.85
CLOSE = 0.8
MOSTLY_SAME = 0.5

SURE = 0.9  # probability
CONTRADICTED_SHARE = 0.25


def in_doubt(
    tile: MaskTile, merged: MergedMask, skill: Mapping[str, float], model: Mask | None
) -> bool:
    """Whether another answer is worth asking for.

    `skill` is pooled gold IoU; leave out anyone whose gold has held no change yet. `model` is the
    model's own mask. An accepted pre-label or a copy never settles a tile.
    """
    own = {
        name: answer
        for name, answer in _own_answers(tile).items()
        if skill.get(name, CLUELESS) >= CLUELESS
    }
    if len(own) > 2:
        return _split(list(own.values()), merged.mask)
    backers = {name: answer for name, answer in own.items() if iou(answer, merged.mask) >= CLOSE}
    if len(own) == 2:
        # Two people can overlook the same thing, above all when it is small.
        unseen = is_blank(merged.mask) and model is not None and not is_blank(model)
        if unseen and max(skill.get(name, 0) for name in own) < TRUSTED:
            return True
        return not any(iou(*pair) >= CLOSE for pair in combinations(backers.values(), 2))
    return not any(
        _enough_alone(answer, skill.get(name, 0), model, tile.prelabels.get(name))
        for name, answer in backers.items()
    )


def disputed(tile: MaskTile, merged: MergedMask) -> bool:
    """Whether two or more sources answered, and no more than half are mostly with the label."""
    sources = list(_own_answers(tile).values())
    if accepted := untouched(tile):
        sources.append(tile.answers[min(accepted)])
    return len(sources) > 1 and _split(sources, merged.mask)


def contradicts(label: Mask, probability: ArrayLike) -> bool:
    """Whether the model is sure of the opposite over a good part of what either of them marks.

    `probability` is (height, width), of any class but background; NaN is nodata. Strips under
    three pixels wide are ignored, since no two outlines coincide.
    """
    label, chance = as_mask(label, name="the label"), np.asarray(probability)
    if chance.shape != label.shape:
        raise QualityError(
            f"the probabilities have shape {chance.shape} but the label has {label.shape}: "
            "give one for each pixel."
        )
    if (outside := chance[(chance < 0) | (chance > 1)]).size:
        raise QualityError(f"a probability is {outside[0]}: give values from 0 to 1, not logits.")
    painted, background = (label > 0) & (label != NODATA), label == 0
    opposed = (background & (chance >= SURE)) | (painted & (chance <= 1 - SURE))
    solid = opposed[:-2] & opposed[1:-1] & opposed[2:]
    solid = solid[:, :-2] & solid[:, 1:-1] & solid[:, 2:]
    marked = (painted & (chance >= 0)) | (background & (chance > 0.5))
    return bool(solid.sum() > CONTRADICTED_SHARE * marked.sum())


def _own_answers(tile: MaskTile) -> dict[str, Mask]:
    """The answers without accepted pre-labels, and with each drawing once."""
    sources: dict[tuple[str, str], str] = {}
    for name in sorted(tile.answers.keys() - untouched(tile)):
        answer = tile.answers[name]
        sources.setdefault((digest(answer), name if is_blank(answer) else ""), name)
    return {name: tile.answers[name] for name in sources.values()}


def _split(sources: list[Mask], label: Mask) -> bool:
    return 2 * sum(iou(source, label) >= MOSTLY_SAME for source in sources) <= len(sources)


def _enough_alone(answer: Mask, skill: float, model: Mask | None, prelabel: Mask | None) -> bool:
    if skill < TRUSTED:
        return False
    if skill >= EXPERT or is_blank(answer):
        return model is None or iou(answer, model) >= MOSTLY_SAME
    # The model is a second opinion only for someone who did not start from its drawing.
    unprompted = prelabel is None or is_blank(prelabel)
    return model is not None and unprompted and iou(answer, model) >= CLOSE
