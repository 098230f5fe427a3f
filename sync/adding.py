"""Adding imagery and masks to a campaign of any kind."""

from collections.abc import Sequence
from pathlib import Path

from imagery.acquisition import Address
from ml_backend.progress import Progress, quietly
from sync import intake
from sync.chips import intake as chips
from sync.errors import SyncError
from sync.loop import Loop

AS_THEY_ARE = chips.Sampling()


def add(
    loop: Loop,
    sources: Sequence[Address],
    gold: Path | None = None,
    labels: Path | None = None,
    aoi: Path | None = None,
    tile_size: int | None = None,
    sampling: chips.Sampling = AS_THEY_ARE,
    progress: Progress = quietly,
) -> intake.Added | chips.AddedChips:
    if loop.campaign.home is not loop.campaign:
        raise SyncError(
            "A project's imagery is its tasks: import more in Label Studio. For gold, run "
            "`terraloop attach ID --gold MASKS`."
        )
    if not sources and (sampling.prior or sampling.points or not (gold or labels)):
        raise SyncError("There is nothing to add. Give imagery, or masks for what is in already.")
    if loop.kind.verifies:
        if aoi or tile_size:
            raise SyncError("For chips, use --regions for --aoi, and chips.metres for --tile-size.")
        return chips.add(loop, sources, sampling, gold, labels, progress)
    if sampling != AS_THEY_ARE:
        raise SyncError("That option is for chips. Make such a campaign with `init --kind chips`.")
    return intake.add(loop, sources, gold, labels, tile_size, progress, aoi)
