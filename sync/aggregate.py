"""Answers into labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from operator import itemgetter

import numpy as np
from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session, joinedload

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Entry, Label
from campaign.states import Appeal, Doubt, Outcome, Purpose, Role, Source, Stage, Staleness
from quality_plugins.masks.protocol import MaskTile
from sync.kinds.rules import Rules
from sync.loop import Loop
from sync.overlap import Evidence, next_stage
from sync.score import check, truth_mark

BATCH = 100
READ_AT_ONCE = 20  # Entries, each of whose answers may be a megabyte or two.


def aggregate(loop: Loop, session: Session, *, backlog: int | None = BATCH) -> list[int]:
    """Merge every entry with a new answer, and some of those that can wait. Gives their ids.

    With a `backlog` of None, none is left waiting.
    """
    limits = {
        Staleness.URGENT: None,
        Staleness.SOON: None if backlog is None else BATCH,
        Staleness.BACKLOG: backlog,
    }
    ids: list[int] = []
    for staleness, limit in limits.items():
        if limit != 0:
            ids += sorted(
                session.scalars(select(Entry.id).filter_by(staleness=staleness).limit(limit))
            )
    if ids:
        merger = _Merger(loop, session)
        for batch in queries.batches(ids, READ_AT_ONCE):
            merger.merge(batch)
            session.commit()
    return ids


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
        self._qualities = cache(loop.quality)
        self._snapshots = cache(lambda question: facts.snapshot(question).get(session))
        self._count_working = cache(
            lambda *which: (
                session.scalar(select(func.count()).where(Annotator.working, *which)) or 0
            )
        )

    def merge(self, ids: Sequence[int]) -> None:
        labelled = select(Entry).options(joinedload(Entry.label).undefer(Label.value))
        entries = self._session.scalars(labelled.where(Entry.id.in_(ids)).order_by(Entry.id)).all()
        # Those with a truth may have an answer from each of the team, so they are read singly.
        ordinary = [entry.id for entry in entries if not _truth_of(entry)]
        answers = queries.counted_by_entry(self._session, ordinary) if ordinary else {}
        for entry in entries:
            rules = self._loop.kind.rules_of(entry.question)
            classes = len(self._loop.kind.question(entry.question).legend)
            counted = answers[entry.id] if entry.id in answers else self._unchecked(entry, classes)
            self._settle(entry, counted, rules)
            check(entry, counted, classes)
            entry.answers = sum(a.assignment.purpose != Purpose.GOLD for a in counted)
            entry.staleness = Staleness.CURRENT
            rules.merged(self._loop, self._session, entry)

    def _unchecked(self, entry: Entry, classes: int) -> Sequence[Answer]:
        """While its truth stands, answers that have been scored on it as gold are left out."""
        if truth := _truth_of(entry):
            is_unchecked = or_(
                Answer.checked_on.is_distinct_from(Purpose.GOLD),
                Answer.checked_against.is_distinct_from(truth_mark(truth, classes)),
                Answer.by_expert,
            )
            some = queries.counted_answers(self._session, entry, is_unchecked)
            ruling = _ruling(entry, some)
            if truth.source == Source.GIVEN or (ruling and truth.answer_ids == [ruling.id]):
                return some
        return queries.counted_answers(self._session, entry)

    def _settle(self, entry: Entry, everyone: Sequence[Answer], rules: Rules) -> None:
        answers = list(filter(_is_heard, everyone))
        if entry.label and entry.label.source == Source.GIVEN:
            entry.stage, entry.doubt = Stage.SETTLED, None
        elif rules.is_sample and entry.stage == Stage.HELD:
            pass  # Its sample has been replaced.
        elif rules.is_panel:
            self._count_panel(entry, answers, rules.overlap or 1)
        elif ruling := _ruling(entry, answers):
            self._rule(entry, ruling)
        elif entry.role == Role.GOLD and not (entry.label or any(map(_has_say, everyone))):
            entry.stage = Stage.REVIEW  # It was set aside for an expert to draw.
        else:
            self._vote(entry, answers)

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
        unasked = self._count_working() - sum(answer.annotator.working for answer in answers)
        evidence = Evidence(len(votes), len(answers) - len(votes), unasked)
        if votes:
            shape = self._loop.shapes[entry.question]
            snapshot = self._snapshots(entry.question).get(shape.method, {})
            skills = {
                str(vote.annotator_id): skill
                for vote in votes
                if (skill := vote.annotator.skills.get(entry.question)) is not None
            }
            # The first answer's, from a model that had not been trained on this very label.
            model = min(votes, key=lambda answer: answer.id).assignment.proposal
            merged = shape.merge(mask_tile(votes), snapshot, skills, model)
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
        entry.stage, entry.doubt = next_stage(evidence, self._qualities(entry.question))
        if entry.appeal == Appeal.REVIEW:
            entry.stage, entry.doubt = Stage.REVIEW, Doubt.APPEALED
        elif _awaits_answer(entry, votes or answers):
            entry.stage, entry.doubt = Stage.DOUBTFUL if unasked else Stage.STALLED, None

    def _count_panel(self, entry: Entry, answers: Sequence[Answer], panel: int) -> None:
        """Among experts no one's answer is final. A label needs more than half of the panel."""
        votes = [a for a in answers if a.choice is not None]
        size = max(len(votes), panel)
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
        asked = sum(a.annotator.working and a.annotator.expert for a in answers)
        unasked = self._count_working(Annotator.expert) - asked
        entry.votes = len(votes)
        if len(votes) >= panel and not _awaits_answer(entry, votes):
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


def _is_heard(answer: Answer) -> bool:
    return answer.starred or not answer.annotator.paused


def _has_say(answer: Answer) -> bool:
    """On whether a tile can be gold."""
    return answer.by_expert or answer.value is not None


def _awaits_answer(entry: Entry, answers: Sequence[Answer]) -> bool:
    """Whether an admin has asked for one more than these."""
    newest = max((answer.id for answer in answers), default=0)
    return entry.appeal == Appeal.ANSWER and 0 < newest <= entry.appealed_after


def _ruling(entry: Entry, answers: Sequence[Answer]) -> Answer | None:
    """The experts' last word, since any appeal."""
    rulings = [
        answer
        for answer in filter(_is_heard, answers)
        if answer.by_expert
        and answer.outcome in (Outcome.ANSWERED, Outcome.CANNOT_TELL)
        and answer.id > entry.appealed_after
    ]
    return max(rulings, key=lambda a: (a.starred, a.submitted_at, a.id), default=None)


def _truth_of(entry: Entry) -> Label | None:
    label = entry.label
    return label if label and label.source in (Source.GIVEN, Source.EXPERT) else None


def _release_gold(entry: Entry) -> None:
    """Gold needs a truth. Without an expert's, the tile is ordinary work."""
    if entry.role == Role.GOLD:
        entry.role = Role.WORK
