"""The team as the admin sees it."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Annotator, Answer, Queue
from campaign.states import Outcome
from quality_plugins.choices.qualification import ChoiceScore
from quality_plugins.scoring import GoldScore
from quality_plugins.warning_signs import Habit, Sign, warning_signs

RECENT_ANSWERS = 20_000  # Warning signs look this far back.


@dataclass(frozen=True)
class AnnotatorStatus:
    id: int
    email: str
    state: str
    answers: int
    waiting: int
    score: GoldScore | ChoiceScore | None
    warning_signs: list[Sign]
    last_active: datetime


def annotators(session: Session) -> list[AnnotatorStatus]:
    answered = *queries.counted_once(session), Answer.outcome == Outcome.ANSWERED
    by_person = select(Answer.annotator_id, func.count()).group_by(Answer.annotator_id)
    answers = dict(session.execute(by_person.where(*answered)).all())
    owners = dict(session.execute(select(Queue.id, Queue.annotator_id)).all())
    waiting = Counter(owners[assignment.queue_id] for assignment in queries.outstanding(session))
    habits = session.scalars(
        select(Answer.habit).where(Answer.counts).order_by(Answer.id.desc()).limit(RECENT_ANSWERS)
    )
    signs = warning_signs(Habit(**habit) for habit in habits if habit)
    return [
        AnnotatorStatus(
            id=person.id,
            email=person.email,
            state=_state(person),
            answers=answers.get(person.id, 0),
            waiting=waiting[person.id],
            score=_score(person.score) if person.score else None,
            warning_signs=signs.get(person.email, []),
            last_active=person.last_active,
        )
        for person in queries.annotators(session)
    ]


def _score(fields: dict[str, Any]) -> GoldScore | ChoiceScore:
    return GoldScore(**fields) if "iou" in fields else ChoiceScore(**fields)


def _state(person: Annotator) -> str:
    if not person.enrolled:
        return "not enrolled"
    if person.paused:
        return "paused"
    return "expert" if person.expert else "proven" if person.proven else "unproven"
