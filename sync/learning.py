"""How the model is coming along: its versions, and whether more labels still help."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import facts
from campaign.schema import Version
from campaign.settings import Settings
from campaign.states import Promotion
from sync.prelabels import is_withheld

WORTHWHILE = 0.02  # Of F1, for twice the labels.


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


def outlook(session: Session) -> Outlook | None:
    compared = select(Version).where(Version.gain.is_not(None))
    latest = session.scalar(compared.order_by(Version.id.desc()).limit(1))
    if latest is None or (gain := latest.gain) is None:
        return None
    helps = False if gain["high"] < WORTHWHILE else True if gain["low"] > 0 else None
    tiles = gain["from_tiles"], latest.training_tiles
    return Outlook(helps, *tiles, gain["f1"], gain["low"], gain["high"])
