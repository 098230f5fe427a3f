"""Cards, which tell and do not ask: worked examples, and feedback on controls."""

from collections.abc import Iterator

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign.schema import Annotator, Answer, Assignment, Entry, Label, Queue
from campaign.states import Purpose, Role, Source
from sync.loop import Loop

MOST_EXAMPLES = 8
LEADERS = 3

Card = tuple[Entry, str]


def examples(loop: Loop, session: Session, queue: Queue) -> Iterator[Card]:
    """One of each class, for a queue that has had nothing yet. Everyone gets the same."""
    if session.scalar(select(Assignment.id).filter_by(queue_id=queue.id).limit(1)):
        return
    known = select(Entry).join(Label).where(Entry.question == queue.question)
    known = known.where(Label.source == Source.GIVEN, Label.choice == 1)
    for number, name in enumerate(loop.kind.classes.names[:MOST_EXAMPLES]):
        # A control that is shown as an example is lost as a control.
        first = known.where(Entry.proposed == number).order_by(Entry.role == Role.GOLD, Entry.id)
        if entry := session.scalar(first.limit(1)):
            yield entry, f"An example: more than half of this chip is {name}, so the answer is Yes."


def feedback(loop: Loop, session: Session, queue: Queue) -> Iterator[Card]:
    """A card for each control that is newly answered. That answer is then final."""
    person = queue.annotator
    unscored = Answer.checked_on == Purpose.GOLD, Answer.points.is_(None)
    for answer in session.scalars(
        select(Answer).filter_by(annotator_id=person.id).where(*unscored)
    ).all():
        entry = session.get_one(Entry, answer.entry_id)
        if entry.label is None or entry.proposed is None:
            continue
        answer.points = 1 if answer.choice == entry.label.choice else -1
        person.points += answer.points
        fact = (
            f"{'is' if entry.label.choice else 'is not'} {loop.kind.classes.names[entry.proposed]}"
        )
        verdict = "Right, and a point won" if answer.points > 0 else "Wrong, and a point lost"
        yield entry, f"{verdict}: this control {fact}. {_standing(session, person)}"


def leaderboard(session: Session, most: int | None = None) -> list[Annotator]:
    ranked = select(Annotator).where(Annotator.enrolled, ~Annotator.expert)
    return list(session.scalars(ranked.order_by(Annotator.points.desc(), Annotator.id).limit(most)))


def _standing(session: Session, person: Annotator) -> str:
    ahead = select(func.count()).where(Annotator.enrolled, Annotator.points > person.points)
    leaders = (f"{p.email.partition('@')[0]} {p.points}" for p in leaderboard(session, LEADERS))
    place = 1 + (session.scalar(ahead) or 0)
    return f"Your points: {person.points}, in place {place}. Leading: {', '.join(leaders)}."
