"""Which tiles each person gets next."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, exists, func, literal, select
from sqlalchemy.orm import Session, joinedload

from campaign import queries
from campaign.schema import Annotator, Answer, Assignment, Entry, Queue
from campaign.settings import Settings
from campaign.states import Outcome, Purpose, Role, Stage
from sync.loop import Loop
from sync.overlap import answers_at_once
from sync.stopping import has_ended

Pick = tuple[int, Purpose]  # By the entry's id.

# Validation comes early, but mixed in, so that a run of tasks without pre-labels does not show it.
VALIDATION_MIX = 0.3
# Hard tiles that are left for each better colleague: about what their next refill takes.
LEFT_FOR_EACH = 3
COLLEAGUES = 20  # Those who answered last stand for a larger team.
REMEMBERED = 20  # Answers.


@dataclass(frozen=True)
class AtWork:
    """The queues whose owners may work, and are not idle."""

    since: datetime

    @classmethod
    def at(cls, now: datetime, settings: Settings) -> "AtWork":
        return cls(now - timedelta(minutes=settings.queues.idle_minutes))

    def __contains__(self, queue: Queue) -> bool:
        return queue.annotator.working and queue.last_active > self.since

    def select(self, column: Any) -> Select[Any]:
        owned = select(column).select_from(Queue).join(Queue.annotator)
        return owned.where(Annotator.working, Queue.last_active > self.since)

    def count(self, session: Session) -> int:
        return session.scalar(self.select(func.count())) or 0


def deal(
    loop: Loop,
    session: Session,
    wanted: Mapping[Queue, int],
    held: Mapping[int, Sequence[int]],
    at_work: AtWork,
) -> list[tuple[Queue, Entry, Purpose]]:
    """Up to so many picks for each queue, given the entries that each holds, by their ids.

    They are dealt in rounds, the best annotator first. So the most useful tiles are at the front
    of every queue, and are answered before the next model replaces the rest.
    """
    so_far = _Deal(at_work, held, most=sum(wanted.values()))
    best_first = sorted(
        wanted, key=lambda q: (not q.annotator.expert, -q.annotator.skills.get(q.question, 0))
    )
    routers = {
        queue: islice(_Router(loop, session, queue, so_far).picks(), wanted[queue])
        for queue in best_first
    }
    dealt = []
    for _ in range(max(wanted.values(), default=0)):
        for queue, picks in routers.items():
            for entry, purpose in islice(picks, 1):
                so_far.add(queue, entry)
                dealt.append((queue, entry, purpose))
    whole = select(Entry).options(joinedload(Entry.tile), joinedload(Entry.label))
    entries = {
        entry.id: entry
        for batch in queries.batches([entry for _, entry, _ in dealt])
        for entry in session.scalars(whole.where(Entry.id.in_(batch)))
    }
    return [(queue, entries[entry], purpose) for queue, entry, purpose in dealt]


class _Deal:
    """How many people each entry has gone to in this deal, and which entries each queue holds."""

    def __init__(self, at_work: AtWork, held: Mapping[int, Sequence[int]], most: int) -> None:
        self.at_work = at_work
        self.most = most  # Picks, once it is done.
        self.to_anyone: Counter[int] = Counter()
        self.to_active: Counter[int] = Counter()
        self.in_queue = {queue: set(entries) for queue, entries in held.items()}

    def add(self, queue: Queue, entry: int) -> None:
        self.to_anyone[entry] += 1
        self.to_active[entry] += queue in self.at_work
        self.in_queue[queue.id].add(entry)


class _Candidate(NamedTuple):
    id: int
    ranking: int
    difficulty: float
    room: int  # For how many more holders, before this deal.


class _Router:
    """Picks for one queue.

    Idle people's holds are ignored on whatever is urgent, and on the rest once the pool runs out.
    """

    def __init__(self, loop: Loop, session: Session, queue: Queue, deal: _Deal) -> None:
        self._loop = loop
        self._session = session
        self._queue = queue
        self._deal = deal
        self._held = deal.in_queue[queue.id]
        self._pile = queue.pile
        self._quality = loop.quality(queue.question)
        self._has_ended = has_ended(loop, session, queue.question)

    def picks(self) -> Iterator[Pick]:
        """From the pile that its owner has chosen, for as long as that lasts."""
        if self._pile:
            yield from self._picks()
            self._pile = None
        yield from self._picks()

    def _picks(self) -> Iterator[Pick]:
        """Reviews for an expert, then work with gold, repeats and validation mixed in at random."""
        rng, quality, person = self._loop.rng, self._quality, self._queue.annotator
        if person.expert:
            for role in (Role.GOLD, Role.VALIDATION, Role.WORK):
                yield from ((entry, Purpose.REVIEW) for entry in self._free(role, Stage.REVIEW))

        validation = chain(*(self._free(Role.VALIDATION, s) for s in (Stage.DOUBTFUL, Stage.FRESH)))
        doubtful, fresh = self._free(Role.WORK, Stage.DOUBTFUL), self._fresh_work()
        left_by_idle = self._free(Role.WORK, Stage.FRESH)
        if self._queue in self._deal.at_work:
            work, validation_mix = chain(doubtful, fresh, left_by_idle), VALIDATION_MIX
        else:  # What is urgent would only be taken from them again.
            work, validation_mix = chain(fresh, doubtful, left_by_idle), 0

        sources = zip(validation, repeat(Purpose.VALIDATION)), zip(work, repeat(Purpose.WORK))
        gold, repeats = self._gold(), self._repeats()
        gold_share = quality.proven_gold if person.proven else quality.newcomer_gold
        while True:
            in_order = sources if rng.random() < validation_mix else sources[::-1]
            if (pick := next(chain(*in_order), None)) is None:
                return
            yield pick
            # Gold comes only after a real task, so that nobody is left doing nothing else.
            while not person.expert and rng.random() < gold_share and (check := next(gold, None)):
                yield check, Purpose.GOLD
            is_due = quality.repeat_share and rng.random() < quality.repeat_share
            if is_due and (again := next(repeats, None)):
                yield again, Purpose.REPEAT

    def _fresh_work(self) -> Iterator[int]:
        """In order of priority, but for the hardest of the next few, while there are others."""
        left = LEFT_FOR_EACH * self._count_better_colleagues()
        free, dealt = self._candidates(Role.WORK, Stage.FRESH, left), self._deal.to_anyone
        while next_few := list(islice((e for e in free if self._has_room(e, dealt)), left + 1)):
            yield min(next_few, key=lambda entry: (-entry.ranking, entry.difficulty)).id

    def _count_better_colleagues(self) -> int:
        colleagues = self._deal.at_work.select(Annotator).where(
            Queue.question == self._queue.question
        )
        latest = colleagues.order_by(Queue.last_active.desc()).limit(COLLEAGUES)
        return sum(
            _outranks(other, self._queue.annotator) for other in self._session.scalars(latest)
        )

    def _gold(self) -> Iterator[int]:
        """From the chosen pile while that has any, so that it does not stand out."""
        if self._has_ended:
            return
        rows = self._unanswered(Role.GOLD, Stage.SETTLED, Entry.id, Entry.pile)
        unseen = [row for row in self._session.execute(rows) if row.id not in self._held]
        shown = self._given_as(Purpose.CARD)
        shuffled = (unseen[index] for index in self._loop.rng.permutation(len(unseen)))
        in_order = sorted(shuffled, key=lambda entry: entry.pile != self._pile)
        yield from (entry.id for entry in in_order if entry.id not in shown)

    def _repeats(self) -> Iterator[int]:
        """Settled work that they answered long enough ago to have forgotten."""
        theirs = select(Answer.entry_id).where(
            Answer.annotator_id == self._queue.annotator_id,
            Answer.counts,
            Answer.outcome == Outcome.ANSWERED,
            exists().where(Entry.id == Answer.entry_id, *self._which(Role.WORK, Stage.SETTLED)),
        )
        earlier = theirs.order_by(Answer.id.desc()).offset(REMEMBERED).limit(10 * REMEMBERED)
        entries, repeated = self._session.scalars(earlier).all(), self._given_as(Purpose.REPEAT)
        order = self._loop.rng.permutation(len(entries))
        yield from (entries[index] for index in order if entries[index] not in repeated)

    def _given_as(self, purpose: Purpose) -> set[int]:
        given = select(Assignment.entry_id).filter_by(queue_id=self._queue.id, purpose=purpose)
        return set(self._session.scalars(given))

    def _which(self, role: Role, stage: Stage) -> list[ColumnElement[bool]]:
        which = [Entry.question == self._queue.question, Entry.role == role, Entry.stage == stage]
        return [*which, Entry.pile == self._pile] if self._pile and role != Role.GOLD else which

    def _free(self, role: Role, stage: Stage) -> Iterator[int]:
        is_active = self._deal.at_work.select(Queue.id).where(Queue.id == Assignment.queue_id)
        for entry in self._candidates(role, stage, 0, is_active.exists()):
            if self._has_room(entry, self._deal.to_active):
                yield entry.id

    def _has_room(self, entry: _Candidate, dealt: Counter[int]) -> bool:
        return dealt[entry.id] < entry.room and entry.id not in self._held

    def _candidates(
        self, role: Role, stage: Stage, spare: int, *holds: ColumnElement[bool]
    ) -> list[_Candidate]:
        """The most useful that have room, counting only such `holds`: enough for the whole deal."""
        if self._has_ended and (stage == Stage.FRESH or role == Role.GOLD):
            return []
        holders = select(func.count()).where(
            Assignment.entry_id == Entry.id, Assignment.delivery.in_(queries.OUTSTANDING), *holds
        )
        most = literal(1) if stage == Stage.REVIEW else answers_at_once(self._quality)
        room = most - holders.scalar_subquery()
        rows = self._unanswered(role, stage, Entry.id, Entry.ranking, Entry.difficulty, room)
        enough = self._deal.most + len(self._held) + spare
        return [
            _Candidate._make(row)
            for row in self._session.execute(rows.where(room > 0).limit(enough))
        ]

    def _unanswered(self, role: Role, stage: Stage, *columns: Any) -> Select[Any]:
        seen = queries.reviewed_by if stage == Stage.REVIEW else queries.answered_by
        return (
            select(*columns)
            .where(*self._which(role, stage), ~seen(self._queue.annotator_id))
            .order_by(*queries.MOST_USEFUL_FIRST)
        )


def _outranks(other: Annotator, person: Annotator) -> bool:
    """Whether `other` is clearly the better of the two."""
    if person.expert or other.expert:
        return not person.expert
    if not (other.proven and other.score):
        return False
    if not (person.proven and person.score):
        return True
    measure = "iou" if "iou" in person.score else "accuracy"
    return bool(other.score.get(f"{measure}_low", 0) > person.score[measure])
