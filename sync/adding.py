"""Adding imagery and masks to a campaign of any kind."""

from typing import Any

from ml_backend.progress import Progress, quietly
from sync import intake
from sync.addition import Addition, Sampling
from sync.errors import SyncError
from sync.loop import Loop


def add(loop: Loop, asked: Addition, progress: Progress = quietly) -> dict[str, Any]:
    """Gives how much of what was added."""
    if loop.campaign.project:
        raise SyncError(
            "A project's imagery is its tasks: import more in Label Studio. For gold, run "
            "`terraloop attach ID --gold MASKS`."
        )
    has_places, has_masks = (
        asked.sampling.prior or asked.sampling.points,
        asked.gold or asked.labels,
    )
    if not asked.sources and (has_places or not has_masks):
        raise SyncError("There is nothing to add. Give imagery, or masks for what is in already.")
    return (loop.kind.add or _as_tiles)(loop, asked, progress)


def _as_tiles(loop: Loop, asked: Addition, progress: Progress) -> dict[str, Any]:
    if asked.sampling != Sampling():
        raise SyncError("That option is for chips. Make such a campaign with `init --kind chips`.")
    masks = asked.gold, asked.labels
    return vars(intake.add(loop, asked.sources, *masks, asked.tile_size, progress, asked.aoi))
