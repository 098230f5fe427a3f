"""When a campaign has enough labels. Tiles that are begun are still finished after that."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts
from campaign.schema import Entry, Label, Version
from campaign.states import Role, Source
from sync.kinds.kind import AREA, EXPERT
from sync.loop import Loop

# A score on the first few validation tiles could end the campaign by luck.
VALIDATION_NEEDED = 0.8


def review(loop: Loop, session: Session) -> None:
    reason = _target_reached(loop, session) or _budget_spent(loop, session)
    if reason != facts.ENDED.get(session):
        facts.ENDED.set(session, reason)
        session.commit()


def ends(question: str) -> bool:
    """Whether it stops with the campaign. A map's area is measured once the map is finished."""
    return question not in (AREA, EXPERT)


def _target_reached(loop: Loop, session: Session) -> str | None:
    if not (target := loop.settings.stopping.target_f1):
        return None
    set_aside = select(func.count()).where(
        Entry.question == loop.kind.learned.name, Entry.role == Role.VALIDATION
    )
    needed = VALIDATION_NEEDED * (session.scalar(set_aside) or 0)
    for fact in (facts.LIVE_VERSION, facts.BEST_VERSION):
        version = session.get(Version, fact.get(session))
        if version and (version.f1 or 0) >= target and version.validation_tiles >= needed:
            return f"version {version.id} has F1 {version.f1:.3f}, which meets stopping.target_f1"
    return None


def _budget_spent(loop: Loop, session: Session) -> str | None:
    if not (budget := loop.settings.stopping.labels):
        return None
    by_people = (
        select(func.count(Label.entry_id))
        .join(Label.entry)
        .where(Entry.question == loop.kind.learned.name, Entry.role == Role.WORK)
        .where(Label.source.in_([Source.MERGED, Source.EXPERT]))
    )
    spent = (session.scalar(by_people) or 0) >= budget
    return f"people have labelled the {budget} tiles of stopping.labels" if spent else None
