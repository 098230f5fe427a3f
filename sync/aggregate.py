"""Answers into labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Answer, Entry
from campaign.states import Doubt, Outcome, Role, Source, Stage, Staleness
from quality_plugins.masks.doubt import disputed, in_doubt
from quality_plugins.masks.protocol import MaskTile, MergedMask
from sync.loop import Loop
from sync.overlap import Evidence, next_stage
from sync.score import check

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
        self._skill = {str(p.id): p.skill for p in team if p.skill is not None}
        self._snapshots = {
            q.name: facts.snapshot(q.name).get(session).get(self._quality.aggregator, {})
            for q in loop.kind.questions
        }

    def merge(self, entry: Entry) -> None:
        everyone = queries.counted_answers(self._session, entry)
        answers = [answer for answer in everyone if not answer.annotator.paused]
        rulings = [
            answer
            for answer in answers
            if answer.by_expert and answer.outcome in (Outcome.ANSWERED, Outcome.CANNOT_TELL)
        ]
        if entry.label and entry.label.source == Source.GIVEN:
            entry.stage, entry.doubt = Stage.SETTLED, None
        elif rulings:
            self._rule(entry, max(rulings, key=lambda answer: (answer.submitted_at, answer.id)))
        elif entry.role == Role.GOLD and not (entry.label or everyone):
            entry.stage = Stage.REVIEW  # It was set aside for an expert to draw.
        else:
            self._vote(entry, answers)
        check(entry, everyone, len(self._loop.kind.question(entry.question).legend))
        entry.staleness = Staleness.CURRENT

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
            tile = mask_tile(votes)
            classes = len(self._loop.kind.question(entry.question).legend)
            merged = self._loop.aggregator.merge(tile, classes, self._snapshots[entry.question])
            queries.set_label(
                self._session,
                entry,
                merged.mask,
                Source.MERGED,
                _confidence(tile, merged),
                self._quality.aggregator,
                votes,
            )
            # The first answer's, from a model that had not been trained on this very label.
            model = min(votes, key=lambda answer: answer.id).assignment.proposal
            evidence = replace(
                evidence,
                in_doubt=in_doubt(tile, merged, self._skill, model),
                flag=self._flag(entry, tile, merged),
            )
        else:
            entry.label = None
        entry.votes = len(votes)
        entry.stage, entry.doubt = next_stage(evidence, self._quality)

    def _flag(self, entry: Entry, tile: MaskTile, merged: MergedMask) -> Doubt | None:
        if disputed(tile, merged):
            return Doubt.DISPUTED
        if entry.doubt == Doubt.CONTRADICTED:
            return Doubt.CONTRADICTED
        # Seeded by the entry, so that merging again does not draw again.
        is_audited = np.random.default_rng(entry.id).random() < self._quality.audit_share
        return Doubt.AUDIT if is_audited else None


def _release_gold(entry: Entry) -> None:
    """Gold needs a truth. Without an expert's, the tile is ordinary work."""
    if entry.role == Role.GOLD:
        entry.role = Role.WORK


def _confidence(tile: MaskTile, merged: MergedMask) -> float:
    """The mean over what anyone painted: over the whole tile, the background would drown it."""
    painted = np.logical_or.reduce([answer > 0 for answer in tile.answers.values()])
    return float((merged.confidence[painted] if painted.any() else merged.confidence).mean())
