"""Answers into labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Answer, Entry
from campaign.states import Appeal, Doubt, Outcome, Role, Source, Stage, Staleness
from quality_plugins.masks.protocol import MaskTile
from sync.kinds.kind import AREA, EXPERT, TRIAGE
from sync.loop import Loop
from sync.overlap import Evidence, next_stage
from sync.score import check
from sync.triage.gate import pass_on

BATCH = 100


def aggregate(loop: Loop, session: Session, *, backlog: int | None = BATCH) -> None:
    """Merge every entry with a new answer, and up to `backlog` of those that can wait."""
    stale = select(Entry.id).where(Entry.staleness == Staleness.URGENT)
    ids = list(session.scalars(stale))
    ids += session.scalars(
        select(Entry.id).where(Entry.staleness == Staleness.BACKLOG).limit(backlog)
    )
    if not ids:
        return
    merger = _Merger(loop, session)
    for done, entry_id in enumerate(ids, 1):
        merger.merge(session.get_one(Entry, entry_id))
        if done % BATCH == 0:
            session.commit()
    session.commit()


def mask_tile(answers: Sequence[Answer]) -> MaskTile:
    """The answers that hold a mask, under their annotators' ids."""
    votes = [(str(a.annotator_id), a.value, a.assignment) for a in answers if a.value is not None]
    return MaskTile(
        {name: value for name, value, _ in votes},
        prelabels={name: given.prelabel for name, _, given in votes if given.prelabel is not None},
    )


class _Merger:
    def __init__(self, loop: Loop, session: Session) -> None:
        self._loop = loop
        self._session = session
        self._quality = loop.settings.quality
        team = queries.annotators(session)
        self._working = {person.id for person in team if person.working}
        self._experts = {person.id for person in team if person.working and person.expert}
        self._skills = {
            question: {str(p.id): p.skills[question] for p in team if question in p.skills}
            for question in loop.shapes
        }
        self._qualities = {question: loop.quality(question) for question in loop.shapes}
        self._snapshots = {
            question: facts.snapshot(question).get(session).get(shape.method, {})
            for question, shape in loop.shapes.items()
        }

    def merge(self, entry: Entry) -> None:
        everyone = queries.counted_answers(self._session, entry)
        answers = [answer for answer in everyone if answer.starred or not answer.annotator.paused]
        rulings = [
            answer
            for answer in answers
            if answer.by_expert
            and answer.outcome in (Outcome.ANSWERED, Outcome.CANNOT_TELL)
            and answer.id > entry.appealed_after
        ]
        if entry.label and entry.label.source == Source.GIVEN:
            entry.stage, entry.doubt = Stage.SETTLED, None
        elif entry.stage == Stage.HELD and entry.question == AREA:
            pass  # Its sample has been replaced.
        elif entry.question == EXPERT:
            self._count_panel(entry, answers)
        elif rulings:
            self._rule(entry, max(rulings, key=lambda a: (a.starred, a.submitted_at, a.id)))
        elif entry.role == Role.GOLD and not (entry.label or everyone):
            entry.stage = Stage.REVIEW  # It was set aside for an expert to draw.
        else:
            self._vote(entry, answers)
        check(entry, everyone, len(self._loop.kind.question(entry.question).legend))
        entry.staleness = Staleness.CURRENT
        if entry.question == TRIAGE:
            pass_on(self._loop, self._session, entry)

    def _rule(self, entry: Entry, ruling: Answer) -> None:
        """An expert's answer is final, even when it is that nobody can tell."""
        entry.stage, entry.doubt = Stage.SETTLED, None
        if ruling.value is None:
            entry.label = None
            _release_gold(entry)
        else:
            queries.set_label(self._session, entry, ruling.value, Source.EXPERT, answers=[ruling])

    def _vote(self, entry: Entry, answers: Sequence[Answer]) -> None:
        _release_gold(entry)
        votes = [answer for answer in answers if answer.value is not None]
        unasked = self._working - {answer.annotator_id for answer in answers}
        evidence = Evidence(len(votes), len(answers) - len(votes), len(unasked))
        if votes:
            shape, snapshot = self._loop.shapes[entry.question], self._snapshots[entry.question]
            # The first answer's, from a model that had not been trained on this very label.
            model = min(votes, key=lambda answer: answer.id).assignment.proposal
            merged = shape.merge(mask_tile(votes), snapshot, self._skills[entry.question], model)
            label = merged.value, Source.MERGED, merged.confidence, shape.method, votes
            queries.set_label(self._session, entry, *label)
            evidence = replace(
                evidence,
                # What a team had finished is not reopened merely for want of a second opinion.
                in_doubt=merged.in_doubt and not (entry.inherited and len(votes) == 1),
                flag=Doubt.DISPUTED if merged.disputed else self._flag(entry),
            )
        else:
            entry.label = None
        entry.votes = len(votes)
        entry.stage, entry.doubt = next_stage(evidence, self._qualities[entry.question])
        if entry.appeal == Appeal.REVIEW:
            entry.stage, entry.doubt = Stage.REVIEW, Doubt.APPEALED
        elif entry.appeal and votes and all(vote.id <= entry.appealed_after for vote in votes):
            entry.stage, entry.doubt = Stage.DOUBTFUL if unasked else Stage.STALLED, None

    def _count_panel(self, entry: Entry, answers: Sequence[Answer]) -> None:
        """Among experts no one's answer is final. A label needs more than half of the panel."""
        votes = [a for a in answers if a.choice is not None]
        size = max(len(votes), self._loop.kind.overlaps[EXPERT])
        choice, backers = max(
            Counter(a.choice for a in votes).items(), key=itemgetter(1), default=(0, 0)
        )
        if 2 * backers > size:
            label = (
                np.full((1, 1), choice, np.uint8),
                Source.MERGED,
                backers / len(votes),
                "majority",
            )
            queries.set_label(self._session, entry, *label, votes)
        else:
            entry.label = None
        unasked = self._experts - {answer.annotator_id for answer in answers}
        entry.votes = len(votes)
        if len(votes) >= self._loop.kind.overlaps[EXPERT]:
            entry.stage = Stage.SETTLED
        elif answers:
            entry.stage = Stage.DOUBTFUL if unasked else Stage.STALLED
        else:
            entry.stage = Stage.FRESH

    def _flag(self, entry: Entry) -> Doubt | None:
        if entry.doubt == Doubt.CONTRADICTED:
            return Doubt.CONTRADICTED
        # Seeded by the entry, so that merging again does not draw again.
        is_audited = np.random.default_rng(entry.id).random() < self._quality.audit_share
        return Doubt.AUDIT if is_audited else None


def _release_gold(entry: Entry) -> None:
    """Gold needs a truth. Without an expert's, the tile is ordinary work."""
    if entry.role == Role.GOLD:
        entry.role = Role.WORK
