"""When a campaign has enough labels. Tiles that are begun are still finished after that."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Entry, Label, Version
from campaign.states import Role, Source
from sync.loop import Loop

# A score on the first few validation tiles could end the campaign by luck.
VALIDATION_NEEDED = 0.8


def review(loop: Loop, session: Session, *, recount: bool = True) -> bool:
    """Says whether the campaign has just ended or reopened. Only a recount can reopen it."""
    before = facts.ENDED.get(session)
    if before and not recount:
        return False
    reason = _target_reached(loop, session) or _budget_spent(loop, session, recount)
    if reason != before:
        facts.ENDED.set(session, reason)
    session.commit()
    return bool(reason) != bool(before)


def has_ended(loop: Loop, session: Session, question: str) -> bool:
    return not loop.kind.rules_of(question).is_sample and bool(facts.ENDED.get(session))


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


def _budget_spent(loop: Loop, session: Session, recount: bool) -> str | None:
    if not (budget := loop.settings.stopping.labels):
        return None
    (spent, then), now = facts.SPENT.get(session), facts.LABEL_SERIAL.get(session)
    if recount or spent + now - then >= budget:  # If every label since then counts.
        work = Entry.question == loop.kind.learned.name, Entry.role == Role.WORK
        by_people = Label.source.in_([Source.MERGED, Source.EXPERT])
        labels = queries.labelled_since(0, *work).where(by_people)
        spent = queries.count_up_to(session, labels, budget)
        facts.SPENT.set(session, (spent, now))
    return (
        f"people have labelled the {budget} tiles of stopping.labels" if spent >= budget else None
    )
