"""What is drawn on a task when it opens."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign.queries import OUTSTANDING
from campaign.schema import Assignment, Entry
from campaign.states import Purpose
from label_configs.results import Mask
from ml_backend.learner import predicted_mask
from quality_plugins.accuracy import iou
from sync.loop import Loop
from sync.tiles import read_tiles

# Gold with a good pre-label is passed by pressing Submit, so a good one is mostly withheld.
GOOD_IOU = 0.5
GOOD_SHOWN = 0.25


def propose(loop: Loop, version: int, entries: Sequence[Entry]) -> dict[int, Mask | None]:
    """The model's mask, if there is a model, for each entry whose imagery can be read."""
    model = loop.model(version) if version else None
    return {
        entry.id: predicted_mask(model, pixels) if model else None
        for entry, pixels, _ in read_tiles(loop.campaign, entries, failures=[])
    }


def prelabel(
    loop: Loop, session: Session, entry: Entry, purpose: Purpose, predicted: Mask | None
) -> tuple[Mask | None, bool]:
    """The mask to keep with an assignment, and whether the person is shown it."""
    label = entry.label
    if purpose == Purpose.REVIEW:
        return (label.value, True) if label else (None, False)
    if purpose == Purpose.VALIDATION or predicted is None:
        return None, False  # The model has no say in what it is judged by.
    chance = 1 - loop.settings.queues.blind_share
    if purpose == Purpose.WORK and (label or _was_shown(session, entry)):
        chance = 0  # People who start from the same drawing are not independent.
    elif label and iou(predicted, label.value) >= GOOD_IOU:
        chance *= GOOD_SHOWN
    return predicted, loop.rng.random() < chance


def _was_shown(session: Session, entry: Entry) -> bool:
    """Whether someone else has this tile waiting with a pre-label."""
    theirs = select(Assignment.delivery).where(Assignment.entry_id == entry.id, Assignment.shown)
    return any(delivery in OUTSTANDING for delivery in session.scalars(theirs))
