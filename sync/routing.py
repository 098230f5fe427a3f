"""Which tiles a person gets next."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Annotator, Assignment, Entry, Queue
from campaign.states import Purpose, Role, Stage
from sync.loop import Loop
from sync.overlap import answers_at_once

Pick = tuple[Entry, Purpose]

# Validation comes early, but mixed in, so that a run of tasks without pre-labels does not show it.
VALIDATION_MIX = 0.3


class Router:
    """Picks for one queue, given who holds which tiles and which queues' owners are at work.

    Idle people's holds are ignored on whatever is urgent, and on the rest once the pool runs out.
    """

    def __init__(
        self,
        loop: Loop,
        session: Session,
        queue: Queue,
        held: Sequence[Assignment],
        active: Collection[Queue],
    ) -> None:
        self._loop = loop
        self._session = session
        self._queue = queue
        self._person = queue.annotator
        self._depth = loop.settings.queues.depth
        self._active = {q.id: q.annotator for q in active if q.question == queue.question}
        self._held = Counter(a.entry_id for a in held)
        self._held_by_active = Counter(a.entry_id for a in held if a.queue_id in self._active)
        self._own = {a.entry_id for a in held if a.queue_id == queue.id}

    def picks(self) -> Iterator[Pick]:
        for entry, purpose in self._mixed():
            self._own.add(entry.id)
            yield entry, purpose

    def _mixed(self) -> Iterator[Pick]:
        """Reviews for an expert, then work with gold and validation mixed in at random."""
        rng, quality, person = self._loop.rng, self._loop.settings.quality, self._person
        if person.expert:
            for role in (Role.GOLD, Role.VALIDATION, Role.WORK):
                yield from ((entry, Purpose.REVIEW) for entry in self._free(role, Stage.REVIEW))

        validation = chain(*(self._free(Role.VALIDATION, s) for s in (Stage.DOUBTFUL, Stage.FRESH)))
        doubtful, fresh = self._free(Role.WORK, Stage.DOUBTFUL), self._fresh_work()
        left_by_idle = self._free(Role.WORK, Stage.FRESH)
        if self._queue.id in self._active:
            work, validation_mix = chain(doubtful, fresh, left_by_idle), VALIDATION_MIX
        else:  # What is urgent would only be taken from them again.
            work, validation_mix = chain(fresh, doubtful, left_by_idle), 0

        gold = self._gold()
        gold_share = quality.proven_gold if person.proven else quality.newcomer_gold
        while True:
            sources = (validation, work) if rng.random() < validation_mix else (work, validation)
            if (entry := next(chain(*sources), None)) is None:
                return
            # Gold comes only before a real task, so that nobody is left doing nothing else.
            while not person.expert and rng.random() < gold_share and (check := next(gold, None)):
                yield check, Purpose.GOLD
            yield entry, Purpose(entry.role)

    def _fresh_work(self) -> Iterator[Entry]:
        """The hardest tiles are left for better colleagues, unless there are no others."""
        better = sum(_outranks(other, self._person) for other in self._active.values())
        reserved = self._depth * better
        candidates = self._free(Role.WORK, Stage.FRESH, extra=reserved)
        free = [entry for entry in candidates if self._has_room(entry, self._held)]
        yield from free[min(reserved, max(0, len(free) - self._depth)) :]

    def _gold(self) -> Iterator[Entry]:
        unseen = list(self._unanswered(Role.GOLD, Stage.SETTLED, limit=None))
        yield from (unseen[index] for index in self._loop.rng.permutation(len(unseen)))

    def _free(self, role: Role, stage: Stage, extra: int = 0) -> Iterator[Entry]:
        for entry in self._unanswered(role, stage, len(self._held) + self._depth + extra):
            if self._has_room(entry, self._held_by_active):
                yield entry

    def _has_room(self, entry: Entry, holders: Counter[int]) -> bool:
        if entry.stage == Stage.REVIEW:
            return not holders[entry.id]
        return holders[entry.id] < answers_at_once(entry.votes, self._loop.settings.quality)

    def _unanswered(self, role: Role, stage: Stage, limit: int | None) -> Iterator[Entry]:
        seen = queries.reviewed_by if stage == Stage.REVIEW else queries.answered_by
        entries = self._session.scalars(
            select(Entry)
            .where(Entry.question == self._queue.question, Entry.role == role, Entry.stage == stage)
            .where(~seen(self._person.id))
            .order_by(*queries.MOST_USEFUL_FIRST)
            .limit(limit)
        ).all()
        return (entry for entry in entries if entry.id not in self._own)


def _outranks(other: Annotator, person: Annotator) -> bool:
    """Whether `other` is clearly the better of the two."""
    if person.expert or other.expert:
        return not person.expert
    if not (other.proven and other.score):
        return False
    return not (person.proven and person.score) or other.score["iou_low"] > person.score["iou"]
