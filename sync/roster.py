"""The team as the admin sees it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Annotator, Assignment, Queue
from quality_plugins.choices.qualification import ChoiceScore
from quality_plugins.scoring import GoldScore
from quality_plugins.warning_signs import Sign, warning_signs
from sync.conduct import Conduct, answers_by_person, recent_habits


@dataclass(frozen=True)
class AnnotatorStatus:
    id: int
    email: str
    state: str
    answers: int
    waiting: int
    points: int
    score: GoldScore | ChoiceScore | None
    warning_signs: list[Sign]
    last_active: datetime


def annotators(
    session: Session, conduct: Mapping[int, Conduct] | None = None
) -> list[AnnotatorStatus]:
    """With the warning signs of the last review of their `conduct`, or else found afresh."""
    team, answers = queries.annotators(session), answers_by_person(session)
    held = select(Assignment.queue_id).where(Assignment.delivery.in_(queries.OUTSTANDING))
    owners = dict(session.execute(select(Queue.id, Queue.annotator_id)).all())
    waiting = Counter(map(owners.get, session.scalars(held)))
    if conduct is None:
        signs = warning_signs(recent_habits(session))
    else:
        signs = {person.email: conduct[person.id].signs for person in team if person.id in conduct}
    return [
        AnnotatorStatus(
            id=person.id,
            email=person.email,
            state=_state(person),
            answers=answers.get(person.id, 0),
            waiting=waiting[person.id],
            points=person.points,
            score=_score(person.score) if person.score else None,
            warning_signs=signs.get(person.email, []),
            last_active=person.last_active,
        )
        for person in team
    ]


def _score(fields: dict[str, Any]) -> GoldScore | ChoiceScore:
    return GoldScore(**fields) if "iou" in fields else ChoiceScore(**fields)


def _state(person: Annotator) -> str:
    if not person.enrolled:
        return "not enrolled"
    if person.paused:
        return "paused"
    return "expert" if person.expert else "proven" if person.proven else "unproven"
