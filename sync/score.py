"""Scoring people against the truth, and pausing those who are confidently below the bar."""

from collections.abc import Sequence

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from campaign.schema import Annotator, Answer, Entry, Label
from campaign.states import Purpose, Source
from quality_plugins.accuracy import confusion
from quality_plugins.qualification import Standing
from sync.loop import Loop
from sync.team import reconsider

# Reviewed tiles are mostly the disputed ones, so they only fill in for someone short of gold.
ENOUGH_GOLD = 10


def truth_mark(label: Label, classes: int) -> str:
    """It changes whenever answers must be compared with a truth again."""
    return f"{label.serial}/{classes}"


def check(entry: Entry, answers: Sequence[Answer], classes: int) -> None:
    """Compare an entry's answers with its truth, if it has one."""
    label = entry.label
    for answer in answers:
        checked_on = None
        has_truth = label and label.source != Source.MERGED and answer.id not in label.answer_ids
        if label and has_truth and answer.value is not None:
            # Someone who met the tile before it became gold did not meet it as gold.
            if answer.assignment.purpose == Purpose.GOLD:
                checked_on = Purpose.GOLD
            elif label.source == Source.EXPERT and not answer.by_expert:
                checked_on = Purpose.REVIEW
        counts, shown_counts = (
            confusion(mask, label.value, classes).tolist()
            if label and checked_on and mask is not None
            else None
            for mask in (answer.value, answer.assignment.prelabel)
        )
        answer.checked_against = truth_mark(label, classes) if label and checked_on else None
        if (checked_on, counts) != (answer.checked_on, answer.confusion):
            answer.checked_on, answer.confusion = checked_on, counts
            answer.prelabel_confusion = shown_counts
            answer.annotator.needs_scoring = True


def score(loop: Loop, session: Session) -> None:
    """Score everyone with a newly checked answer. A pause takes their answers out of the labels."""
    for person in session.scalars(select(Annotator).where(Annotator.needs_scoring)).all():
        # The last question is the main one.
        judged = {
            question: shape.judge(_checked(loop, session, person, question))
            for question, shape in reversed(loop.shapes.items())
        }
        main = next((each for each in judged.values() if each.score), None)
        was_paused = person.paused
        person.score = main.score if main else None
        person.skills = {q: each.skill for q, each in judged.items() if each.skill is not None}
        person.proven = main is not None and main.standing == Standing.PROVEN
        person.below_bar = any(each.standing == Standing.BELOW_BAR for each in judged.values())
        person.needs_scoring = False
        if person.paused != was_paused:
            reconsider(session, person)
    session.commit()


def _checked(loop: Loop, session: Session, person: Annotator, question: str) -> list[Answer]:
    def on(purpose: Purpose, limit: int | None = None) -> Sequence[Answer]:
        theirs = select(Answer).where(
            Answer.annotator_id == person.id,
            Answer.checked_on == purpose,
            exists().where(Entry.id == Answer.entry_id, Entry.question == question),
        )
        return session.scalars(theirs.order_by(Answer.id.desc()).limit(limit)).all()

    gold = on(Purpose.GOLD)
    is_main = question == loop.kind.learned.name
    reviewed = on(Purpose.REVIEW, max(0, ENOUGH_GOLD - len(gold))) if is_main else []
    return sorted([*gold, *reviewed], key=lambda answer: answer.id)
