"""Which tiles a person gets next."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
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
    """Picks for one queue, knowing who holds which tiles already."""

    def __init__(
        self, loop: Loop, session: Session, queue: Queue, held: Sequence[Assignment], now: datetime
    ) -> None:
        self._loop = loop
        self._session = session
        self._queue = queue
        self._person = queue.annotator
        self._depth = loop.settings.queues.depth
        active_since = now - timedelta(minutes=loop.settings.queues.idle_minutes)
        self._active = [
            person
            for person in queries.annotators(session)
            if person.working and person.last_active > active_since
        ]
        active_ids = [person.id for person in self._active]
        active = set(session.scalars(select(Queue.id).where(Queue.annotator_id.in_(active_ids))))
        self._held = Counter(a.entry_id for a in held)
        self._held_by_active = Counter(a.entry_id for a in held if a.queue_id in active)
        self._own = {a.entry_id for a in held if a.queue_id == queue.id}

    def picks(self) -> Iterator[Pick]:
        """Reviews for an expert, then work with gold and validation mixed in at random."""
        rng, quality, person = self._loop.rng, self._loop.settings.quality, self._person
        if person.expert:
            reviews = (
                self._free(role, Stage.REVIEW) for role in (Role.GOLD, Role.VALIDATION, Role.WORK)
            )
            yield from ((entry, Purpose.REVIEW) for entry in chain.from_iterable(reviews))
        gold_share = quality.proven_gold if person.proven else quality.newcomer_gold
        gold = self._gold()
        validation = chain(*(self._free(Role.VALIDATION, s) for s in (Stage.DOUBTFUL, Stage.FRESH)))
        work = chain(
            self._free(Role.WORK, Stage.DOUBTFUL), self._fresh_work(), self._left_by_idle()
        )
        while True:
            sources = (validation, work) if rng.random() < VALIDATION_MIX else (work, validation)
            if (entry := next(chain(*sources), None)) is None:
                return
            # Gold comes only before a real task, so that nobody is left doing nothing else.
            while not person.expert and rng.random() < gold_share and (check := next(gold, None)):
                yield check, Purpose.GOLD
            yield entry, Purpose(entry.role)

    def _fresh_work(self) -> Iterator[Entry]:
        """The hardest tiles are left for better colleagues, unless there are no others."""
        reserved = self._depth * sum(_outranks(other, self._person) for other in self._active)
        free = list(self._free(Role.WORK, Stage.FRESH, extra=reserved))
        skipped = min(reserved, max(0, len(free) - self._depth))
        yield from free[skipped:]

    def _left_by_idle(self) -> Iterator[Entry]:
        """When nothing else is left, what idle people hold, so that the campaign can finish."""
        for role in (Role.VALIDATION, Role.WORK):
            for stage in (Stage.DOUBTFUL, Stage.FRESH):
                for entry in self._free(role, stage, holders=self._held_by_active):
                    if not self._is_free(entry, self._held):
                        yield entry

    def _gold(self) -> Iterator[Entry]:
        unseen = self._unanswered(Role.GOLD, Stage.SETTLED, limit=None)
        yield from (unseen[index] for index in self._loop.rng.permutation(len(unseen)))

    def _free(
        self, role: Role, stage: Stage, extra: int = 0, holders: Counter[int] | None = None
    ) -> Iterator[Entry]:
        holders = self._held if holders is None else holders
        if stage == Stage.REVIEW:
            holders = self._held_by_active
        candidates = self._unanswered(role, stage, len(self._held) + self._depth + extra)
        yield from (entry for entry in candidates if self._is_free(entry, holders))

    def _is_free(self, entry: Entry, holders: Counter[int]) -> bool:
        if entry.stage == Stage.REVIEW:
            return not holders[entry.id]
        return holders[entry.id] < answers_at_once(entry.votes, self._loop.settings.quality)

    def _unanswered(self, role: Role, stage: Stage, limit: int | None) -> list[Entry]:
        entries = self._session.scalars(
            select(Entry)
            .where(Entry.question == self._queue.question, Entry.role == role, Entry.stage == stage)
            .where(~queries.answered_by(self._person))
            .order_by(*queries.MOST_USEFUL_FIRST)
            .limit(limit)
        )
        return [entry for entry in entries if entry.id not in self._own]


def _outranks(other: Annotator, person: Annotator) -> bool:
    """Whether `other` is clearly the better of the two."""
    if person.expert or other.expert:
        return not person.expert
    if not (other.proven and other.score):
        return False
    return not (person.proven and person.score) or other.score["iou_low"] > person.score["iou"]
