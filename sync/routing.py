"""Which tiles each person gets next."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, islice

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Assignment, Entry, Queue
from campaign.states import Outcome, Purpose, Role, Stage
from sync.loop import Loop
from sync.overlap import answers_at_once
from sync.stopping import ends

Pick = tuple[Entry, Purpose]

# Validation comes early, but mixed in, so that a run of tasks without pre-labels does not show it.
VALIDATION_MIX = 0.3
# Hard tiles that are left for each better colleague: about what their next refill takes.
LEFT_FOR_EACH = 3
REMEMBERED = 20  # Answers.


def deal(
    loop: Loop,
    session: Session,
    wanted: Mapping[Queue, int],
    held: Sequence[Assignment],
    active: Collection[Queue],
) -> list[tuple[Queue, Entry, Purpose]]:
    """Up to so many picks for each queue, given which queues' owners are at work.

    They are dealt in rounds, the best annotator first. So the most useful tiles are at the front
    of every queue, and are answered before the next model replaces the rest.
    """
    holds = _Holds(active, most=len(held) + sum(wanted.values()))
    for assignment in held:
        holds.add(assignment.queue_id, assignment.entry_id)
    best_first = sorted(
        wanted, key=lambda q: (not q.annotator.expert, -q.annotator.skills.get(q.question, 0))
    )
    routers = {
        queue: islice(_Router(loop, session, queue, holds, active).picks(), wanted[queue])
        for queue in best_first
    }
    dealt = []
    for _ in range(max(wanted.values(), default=0)):
        for queue, picks in routers.items():
            for entry, purpose in islice(picks, 1):
                holds.add(queue.id, entry.id)
                dealt.append((queue, entry, purpose))
    return dealt


class _Holds:
    """How many people hold each entry, and which entries each queue holds."""

    def __init__(self, active: Collection[Queue], most: int) -> None:
        self.most = most  # Once the deal is done.
        self.by_anyone: Counter[int] = Counter()
        self.by_active: Counter[int] = Counter()
        self.in_queue: dict[int, set[int]] = defaultdict(set)
        self._active = {queue.id for queue in active}

    def add(self, queue: int, entry: int) -> None:
        self.by_anyone[entry] += 1
        self.by_active[entry] += queue in self._active
        self.in_queue[queue].add(entry)


class _Router:
    """Picks for one queue.

    Idle people's holds are ignored on whatever is urgent, and on the rest once the pool runs out.
    """

    def __init__(
        self, loop: Loop, session: Session, queue: Queue, holds: _Holds, active: Collection[Queue]
    ) -> None:
        self._loop = loop
        self._session = session
        self._queue = queue
        self._holds = holds
        self._pile = queue.pile
        self._colleagues = [q.annotator for q in active if q.question == queue.question]
        self._is_active = queue in active
        self._quality = loop.quality(queue.question)
        self._has_ended = bool(facts.ENDED.get(session)) and ends(queue.question)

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
        if self._is_active:
            work, validation_mix = chain(doubtful, fresh, left_by_idle), VALIDATION_MIX
        else:  # What is urgent would only be taken from them again.
            work, validation_mix = chain(fresh, doubtful, left_by_idle), 0

        gold, repeats = self._gold(), self._repeats()
        gold_share = quality.proven_gold if person.proven else quality.newcomer_gold
        while True:
            sources = (validation, work) if rng.random() < validation_mix else (work, validation)
            if (entry := next(chain(*sources), None)) is None:
                return
            yield entry, Purpose(entry.role)
            # Gold comes only after a real task, so that nobody is left doing nothing else.
            while not person.expert and rng.random() < gold_share and (check := next(gold, None)):
                yield check, Purpose.GOLD
            is_due = quality.repeat_share and rng.random() < quality.repeat_share
            if is_due and (again := next(repeats, None)):
                yield again, Purpose.REPEAT

    def _fresh_work(self) -> Iterator[Entry]:
        """In order of priority, but for the hardest of the next few, while there are others."""
        person, holders = self._queue.annotator, self._holds.by_anyone
        left = LEFT_FOR_EACH * sum(_outranks(other, person) for other in self._colleagues)
        fresh = self._unanswered(Role.WORK, Stage.FRESH, self._holds.most + left)
        free = [entry for entry in fresh if self._has_room(entry, holders)]
        while free := [e for e in free if self._is_new(e) and self._has_room(e, holders)]:
            next_few = free[: left + 1]
            yield min(next_few, key=lambda entry: (-entry.ranking, entry.difficulty))

    def _gold(self) -> Iterator[Entry]:
        """From the chosen pile while that has any, so that it does not stand out."""
        unseen = list(self._unanswered(Role.GOLD, Stage.SETTLED, limit=None))
        shown = self._given_as(Purpose.CARD)
        shuffled = (unseen[index] for index in self._loop.rng.permutation(len(unseen)))
        in_order = sorted(shuffled, key=lambda entry: entry.pile != self._pile)
        yield from (entry for entry in in_order if entry.id not in shown)

    def _repeats(self) -> Iterator[Entry]:
        """Settled work that they answered long enough ago to have forgotten."""
        theirs = (
            select(Entry)
            .join(Answer, Answer.entry_id == Entry.id)
            .where(
                Answer.annotator_id == self._queue.annotator_id,
                Answer.counts,
                Answer.outcome == Outcome.ANSWERED,
                *self._which(Role.WORK, Stage.SETTLED),
            )
        )
        earlier = theirs.order_by(Answer.id.desc()).offset(REMEMBERED).limit(10 * REMEMBERED)
        entries, repeated = self._session.scalars(earlier).all(), self._given_as(Purpose.REPEAT)
        order = self._loop.rng.permutation(len(entries))
        yield from (entries[index] for index in order if entries[index].id not in repeated)

    def _given_as(self, purpose: Purpose) -> set[int]:
        given = select(Assignment.entry_id).filter_by(queue_id=self._queue.id, purpose=purpose)
        return set(self._session.scalars(given))

    def _which(self, role: Role, stage: Stage) -> list[ColumnElement[bool]]:
        which = [Entry.question == self._queue.question, Entry.role == role, Entry.stage == stage]
        return [*which, Entry.pile == self._pile] if self._pile and role != Role.GOLD else which

    def _free(self, role: Role, stage: Stage) -> Iterator[Entry]:
        for entry in self._unanswered(role, stage, self._holds.most):
            if self._has_room(entry, self._holds.by_active):
                yield entry

    def _has_room(self, entry: Entry, holders: Counter[int]) -> bool:
        if entry.stage == Stage.REVIEW:
            return not holders[entry.id]
        return holders[entry.id] < answers_at_once(entry.votes, self._quality)

    def _is_new(self, entry: Entry) -> bool:
        return entry.id not in self._holds.in_queue[self._queue.id]

    def _unanswered(self, role: Role, stage: Stage, limit: int | None) -> Iterator[Entry]:
        if self._has_ended and (stage == Stage.FRESH or role == Role.GOLD):
            return iter(())
        seen = queries.reviewed_by if stage == Stage.REVIEW else queries.answered_by
        entries = self._session.scalars(
            select(Entry)
            .where(*self._which(role, stage))
            .where(~seen(self._queue.annotator_id))
            .order_by(*queries.MOST_USEFUL_FIRST)
            .limit(limit)
        ).all()
        return filter(self._is_new, entries)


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
