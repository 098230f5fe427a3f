"""How far people agree with the controls, with each other and with themselves, on one choice."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from campaign.schema import Annotator, Answer, Entry, Label
from campaign.states import Role
from quality_plugins.alpha import choice_alpha
from quality_plugins.choices import agreement
from quality_plugins.choices.agreement import Agreement
from quality_plugins.choices.votes import Votes
from sync.errors import SyncError
from sync.loop import Loop

ALL_PILES = "all"


@dataclass(frozen=True)
class PersonOnPile:
    annotator: str
    pile: str
    answers: int
    with_controls: Agreement
    with_others: Agreement
    with_self: Agreement


@dataclass(frozen=True)
class QuestionAgreement:
    alpha: float | None
    people: list[PersonOnPile]


def agreements(loop: Loop) -> dict[str, QuestionAgreement]:
    """Of each question that is a choice and has answers."""
    found = {}
    for question in loop.kind.questions:
        if rows := _answers(loop, question.name):
            found[question.name] = _measure(loop, question.name, rows)
    if not found:
        raise SyncError("Nobody has answered a choice yet. For masks, see `terraloop annotators`.")
    return found


def overall(loop: Loop) -> dict[int, tuple[float | None, float | None]]:
    """Each person's kappa with the others and with themselves, on the main question."""
    question = loop.kind.learned
    if not (rows := _answers(loop, question.name)):
        return {}
    entries, annotators, choices = np.array(rows).T
    votes = Votes.of(entries, annotators, choices, len(question.legend))
    others, own = agreement.with_others(votes), agreement.with_self(votes)
    return {int(name): (others[name].kappa, own[name].kappa) for name in votes.annotators}


def _answers(loop: Loop, question: str) -> list[tuple[int, int, int]]:
    """The last revision of each submission, oldest first. A revealed control keeps its first."""
    revisions = (
        select(Answer.assignment_id, Answer.submission, Answer.points)
        .add_columns(Answer.entry_id, Answer.annotator_id, Answer.choice)
        .join(Entry, Entry.id == Answer.entry_id)
        .where(Entry.question == question)
    )
    latest, final = {}, set()
    with loop.campaign.session() as session:
        for assignment, submission, points, *row in session.execute(revisions.order_by(Answer.id)):
            if assignment not in final:
                latest[assignment, submission] = tuple(row)
            if points is not None:
                final.add(assignment)
    return [row for row in latest.values() if row[2] is not None]


def _measure(loop: Loop, question: str, rows: list[tuple[int, int, int]]) -> QuestionAgreement:
    with loop.campaign.session() as session:
        emails = dict(session.execute(select(Annotator.id, Annotator.email)).all())
        ours = select(Entry.id, Entry.pile).where(Entry.question == question)
        piles = dict(session.execute(ours).all())
        controls = select(Entry.id, Label.choice).join(Label).where(Entry.role == Role.GOLD)
        known = session.execute(controls.where(Entry.question == question))
        gold = {entry: choice for entry, choice in known if choice is not None}
    table, classes = np.array(rows), len(loop.kind.question(question).legend)
    of_row = np.array([piles[entry] or "" for entry in table[:, 0].tolist()], dtype=object)
    everything = Votes.of(table[:, 0], table[:, 1], table[:, 2], classes, gold)
    people = _people(everything, ALL_PILES, emails)
    for pile in sorted(set(filter(None, of_row))):
        entries, annotators, choices = table[of_row == pile].T
        people += _people(Votes.of(entries, annotators, choices, classes, gold), pile, emails)
    return QuestionAgreement(choice_alpha(everything), sorted(people, key=lambda p: p.annotator))


def _people(votes: Votes, pile: str, emails: Mapping[int, str]) -> list[PersonOnPile]:
    measures = [
        each(votes) for each in (agreement.with_gold, agreement.with_others, agreement.with_self)
    ]
    counts = np.bincount(votes.annotator).tolist()
    return [
        PersonOnPile(emails[int(name)], pile, count, *(found[name] for found in measures))
        for name, count in zip(votes.annotators, counts, strict=True)
    ]
