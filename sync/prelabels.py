"""What is drawn on a task when it opens."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign.queries import OUTSTANDING
from campaign.schema import Assignment, Entry, Version
from campaign.settings import Settings
from campaign.states import Purpose
from label_configs.results import Mask
from quality_plugins.accuracy import iou
from sync.loop import Loop
from sync.tiles import predict_tiles

# Gold with a good pre-label is passed by pressing Submit, so a good one is mostly withheld.
GOOD_IOU = 0.5
GOOD_SHOWN = 0.25


def is_withheld(version: Version, settings: Settings) -> bool:
    """Whether it is too poor to save time. An imported one is trusted until it is judged."""
    if version.saving is None and version.imported_from:
        return False
    return (version.saving or 0) < settings.queues.prelabel_saving


def propose(
    loop: Loop, version: Version | None, entries: Collection[Entry]
) -> dict[int, Mask | None]:
    """The model's mask, if there is a model, for each entry whose imagery can be read."""
    models = [loop.model(version.id)] if version else []
    return {
        entry.id: predictions[0].mask if predictions else None
        for entry, predictions in predict_tiles(loop, entries, models)
    }


def prelabel(
    loop: Loop,
    session: Session,
    entry: Entry,
    purpose: Purpose,
    predicted: Mask | None,
    withheld: bool,
) -> tuple[Mask | None, bool]:
    """The mask to keep with an assignment, and whether the person is shown it."""
    label = entry.label
    if purpose == Purpose.REVIEW:
        return (label.value, True) if label else (None, False)
    if purpose in (Purpose.VALIDATION, Purpose.REPEAT) or predicted is None:
        return None, False  # The model has no say in what it is judged by.
    chance = 0 if withheld else 1 - loop.settings.queues.blind_share
    if purpose == Purpose.WORK and (label or _was_shown(session, entry)):
        chance = 0  # People who start from the same drawing are not independent.
    elif label and iou(predicted, label.value) >= GOOD_IOU:
        chance *= GOOD_SHOWN
    return predicted, loop.rng.random() < chance


def _was_shown(session: Session, entry: Entry) -> bool:
    """Whether someone else has this tile waiting with a pre-label."""
    theirs = select(Assignment.delivery).where(Assignment.entry_id == entry.id, Assignment.shown)
    return any(delivery in OUTSTANDING for delivery in session.scalars(theirs))
