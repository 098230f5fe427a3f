"""How the model is coming along: its versions, and whether more labels still help."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from filelock import Timeout
from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import facts
from campaign.folder import Campaign
from campaign.schema import Version
from campaign.settings import Settings
from campaign.states import Promotion
from ml_backend.recipe import Record
from sync.loop import TRAINING_LOCK
from sync.prelabels import is_withheld

WORTHWHILE = 0.02  # Of F1, for twice the labels.
# Two models also score alike on a few tiles by chance, and while neither has learned anything.
TILES_FOR_FLAT, LEARNED = 12, 0.3
VERDICTS = {
    True: "More labels still help",
    False: "More labels hardly help any more",
    None: "Validation cannot tell whether more labels help",
}


@dataclass(frozen=True)
class VersionStatus:
    number: int
    live: bool
    promotion: Promotion
    validation_f1: float | None
    saving: float | None
    withheld: bool
    training_tiles: int
    validation_tiles: int
    started_from: int | None
    imported_from: str | None
    added_at: datetime


@dataclass(frozen=True)
class Outlook:
    """What the last doubling of the labels did for F1, with its 90% interval."""

    more_labels_help: bool | None  # None while the interval allows either.
    from_tiles: int
    to_tiles: int
    gain: float
    low: float
    high: float

    def __str__(self) -> str:
        return (
            f"{VERDICTS[self.more_labels_help]}: going from {self.from_tiles} to {self.to_tiles} "
            f"tiles changed F1 by {self.gain:+.3f} "
            f"(90% interval {self.low:+.3f} to {self.high:+.3f})."
        )


def versions(session: Session, settings: Settings) -> list[VersionStatus]:
    live = facts.LIVE_VERSION.get(session)
    return [
        VersionStatus(
            number=version.id,
            live=version.id == live,
            promotion=version.promotion,
            validation_f1=version.f1,
            saving=version.saving,
            withheld=is_withheld(version, settings),
            training_tiles=version.training_tiles,
            validation_tiles=version.validation_tiles,
            started_from=version.started_from,
            imported_from=version.imported_from,
            added_at=version.added_at,
        )
        for version in session.scalars(select(Version).order_by(Version.id))
    ]


def under_way(campaign: Campaign) -> Record | None:
    """The training that is running, as of its last checkpoint."""
    with suppress(Timeout), campaign.lock(TRAINING_LOCK).acquire(blocking=False):
        return None
    with suppress(FileNotFoundError, ValueError):  # It has just ended, or has no checkpoint yet.
        checkpoints = campaign.model_path("unfinished/any").parent.glob("[!.]*")
        return Record.read(max(checkpoints, key=lambda path: path.stat().st_mtime))
    return None


def outlook(session: Session) -> Outlook | None:
    compared = select(Version).where(Version.gain.is_not(None))
    latest = session.scalar(compared.order_by(Version.id.desc()).limit(1))
    if latest is None or (gain := latest.gain) is None:
        return None
    is_flat = gain["high"] < WORTHWHILE and latest.validation_tiles >= TILES_FOR_FLAT
    helps = False if is_flat and (latest.f1 or 0) >= LEARNED else True if gain["low"] > 0 else None
    tiles = gain["from_tiles"], latest.training_tiles
    return Outlook(helps, *tiles, gain["f1"], gain["low"], gain["high"])
