"""Whether a person has proven themselves on gold, or is confidently below the bar.

A low IoU alone proves little: honest people score 0.3 on hard imagery. So each gold answer is
sorted into an outcome, and three of Wald's sequential tests each weigh one way of not doing the
work against an honest person on such imagery. They may be read after every answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from quality_plugins.accuracy import Accuracy, as_confusion, kappa
from quality_plugins.errors import QualityError
from quality_plugins.scoring import score_on_gold
from quality_plugins.values import Counts, Floats

GUILTY = 5.0  # log-odds
CLEARED = -4.5
MOST_CREDIT = -8.0  # so that someone who stops trying is noticed, however good they were
MOSTLY_RIGHT = 0.5  # IoU
IMPROVEMENT = 0.02  # IoU
K_TILES = 7  # as many as the published test of K used


class Standing(StrEnum):
    UNPROVEN = "unproven"
    PROVEN = "proven"
    BELOW_BAR = "below_bar"


@dataclass(frozen=True)
class Bar:
    iou: float = 0.1
    """The IoU, corrected for chance, to reach on at least about a third of tiles with change."""

    k: float = 0.0
    """A floor for mean K. The published one is 0.35."""

    def __post_init__(self) -> None:
        if not 0 < self.iou <= 1:
            raise QualityError(f"the bar's IoU is {self.iou}: give more than 0 and at most 1.")


DEFAULT: Final = Bar()


class _Outcome(Enum):
    """Log-likelihood ratios for someone who does nothing, paints blindly, or seldom succeeds."""

    FOUND = (-4.0, -2.0, -1.2)
    LEFT_BLANK = (1.4, -3.0, 0.55)
    PAINTED_ELSEWHERE = (-3.0, 1.1, 0.55)
    RIGHTLY_BLANK = (0.0, -3.0, 0.0)
    PAINTED_NO_CHANGE = (-3.0, 1.1, 0.1)
    ACCEPTED_WRONG = (1.4, -3.0, 0.3)
    ACCEPTED_RIGHT = (0.9, -3.0, 0.0)
    NO_TELLING = (0.0, 0.0, 0.0)


def verdict(
    confusions: Sequence[ArrayLike],
    bar: Bar = DEFAULT,
    prelabels: Sequence[ArrayLike | None] | None = None,
) -> Standing:
    """Judge one person's gold answers, given as confusion matrices in the order answered.

    `prelabels` holds, for each, `confusion(prelabel, truth)`, or None where none was shown.
    Without it, whoever accepts a good pre-label gets the credit for it.
    `BELOW_BAR` is final, whatever follows. `PROVEN` can lapse.
    """
    if prelabels is None:
        prelabels = [None] * len(confusions)
    if len(prelabels) != len(confusions):
        raise QualityError(
            f"there are {len(confusions)} gold answers but {len(prelabels)} pre-labels: "
            "give None where none was shown."
        )
    suspicion: Floats = np.zeros(3)
    scored = []
    for answer, shown in zip(map(as_confusion, confusions), prelabels, strict=True):
        if not answer.any():
            continue
        scored.append(answer)
        outcome = _outcome(answer, None if shown is None else as_confusion(shown), bar)
        suspicion = np.maximum(suspicion + outcome.value, MOST_CREDIT)
        if suspicion.max() >= GUILTY or _fails_k(scored, bar):
            return Standing.BELOW_BAR
    return Standing.PROVEN if suspicion.max() <= CLEARED else Standing.UNPROVEN


def _fails_k(answers: Sequence[Counts], bar: Bar) -> bool:
    return bar.k > 0 and len(answers) >= K_TILES and score_on_gold(answers).k <= bar.k


def _outcome(answer: Counts, shown: Counts | None, bar: Bar) -> _Outcome:
    changed, painted = answer[1:].any(), answer[:, 1:].any()
    if not painted:
        return _Outcome.LEFT_BLANK if changed else _Outcome.RIGHTLY_BLANK
    iou = Accuracy.of(answer).iou
    if shown is not None and np.array_equal(answer, shown):
        right = iou >= max(MOSTLY_RIGHT, bar.iou)
        return _Outcome.ACCEPTED_RIGHT if right else _Outcome.ACCEPTED_WRONG
    if not changed:
        return _Outcome.PAINTED_NO_CHANGE
    agreement = kappa(answer)
    # Kappa is to this as F1 is to IoU.
    if agreement / (2 - agreement) < bar.iou:
        # Where one class fills the tile, a good answer cannot beat chance.
        right = iou >= max(MOSTLY_RIGHT, bar.iou)
        return _Outcome.NO_TELLING if right else _Outcome.PAINTED_ELSEWHERE
    if shown is not None and iou < Accuracy.of(shown).iou + IMPROVEMENT:
        return _Outcome.NO_TELLING
    return _Outcome.FOUND
