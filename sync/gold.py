"""Keeping enough gold: when it runs short, experts are asked for more."""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Assignment, Entry
from campaign.states import Role, Stage
from sync import holdout
from sync.loop import Loop

RESERVE = 10  # Gold tiles that everyone should have ahead of them.
SHORTLIST = 4  # New gold is drawn from this many times as many of the most useful tiles.


def unseen_gold(session: Session, question: str) -> int | None:
    """The fewest gold tiles that anyone who is scored has yet to meet; None if nobody is."""
    scored = [p.id for p in queries.annotators(session) if p.working and not p.expert]
    if not scored:
        return None
    gold = select(Entry.id).where(Entry.role == Role.GOLD, Entry.question == question)
    seen = session.scalars(
        select(func.count())
        .where(Answer.entry_id.in_(gold), Answer.annotator_id.in_(scored), Answer.counts)
        .group_by(Answer.annotator_id)
    )
    return len(session.scalars(gold).all()) - max(seen, default=0)


def request_gold(loop: Loop, session: Session) -> None:
    """Set fresh tiles aside for the experts. Each is gold once one of them has drawn it."""
    entries = select(Entry).where(Entry.question == loop.kind.learned.name)
    has_expert = session.scalar(select(exists().where(Annotator.expert, Annotator.working)))
    if facts.ENDED.get(session) or not has_expert:
        asked = entries.where(Entry.role == Role.GOLD, Entry.stage == Stage.REVIEW)
        for entry in session.scalars(asked).all():
            entry.role, entry.stage = Role.WORK, Stage.FRESH
    elif wanted := _wanted(loop, session):
        held = select(Assignment.entry_id).where(Assignment.delivery.in_(queries.OUTSTANDING))
        # The most useful tiles are the likeliest to hold change, which gold needs.
        shortlist = session.scalars(
            entries.where(
                Entry.role == Role.WORK, Entry.stage == Stage.FRESH, Entry.id.not_in(held)
            )
            .order_by(*queries.MOST_USEFUL_FIRST)
            .limit(SHORTLIST * wanted)
        ).all()
        for index in loop.rng.permutation(len(shortlist))[:wanted]:
            entry = shortlist[index]
            entry.role, entry.stage = Role.GOLD, Stage.REVIEW
    session.commit()


def _wanted(loop: Loop, session: Session) -> int:
    room = holdout.room(loop, session, Role.GOLD)
    unseen = unseen_gold(session, loop.kind.learned.name) if room else None
    return 0 if unseen is None else max(0, min(RESERVE - unseen, room))
