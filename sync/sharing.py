"""Long work in chunks, which workers on other machines take a share of where there is Redis.

Whoever wants the work done offers its chunks and then starts on them too. It does again any chunk
that is long in coming. So no worker needs to be alive, or to stay so, and nor does Redis.
"""

import io
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from huey import Huey
from numpy.typing import NDArray
from pydantic import BaseModel

from campaign.broker import has_redis, redis_queue
from campaign.files import write_whole
from campaign.folder import Campaign
from sync.loop import Loop

QUEUE = "chunks"
OFFERED = 64  # Chunks at a time, and so the most workers that one job keeps busy.
PATIENCE = 3  # A chunk is waited for this many times as long as the slowest has taken here.
POLL_SECONDS = 0.02
REST_SECONDS = 10  # Before Redis is tried again.

Chunk = Sequence[int]
Arrays = Sequence[NDArray[Any]]
Work = Callable[[Iterable[Chunk]], Iterator[Arrays]]
T = TypeVar("T")

log = logging.getLogger(__name__)


class Job(BaseModel, frozen=True):
    """All that a worker needs to know beside the chunk. Doing one stores nothing."""

    def do(self, loop: Loop, chunk: Chunk) -> Arrays:
        raise NotImplementedError


def shared(
    loop: Loop, job: Job, chunks: Iterable[Chunk], here: Work | None = None
) -> Generator[Arrays, None, None]:
    """The result of each chunk, in order. `here` is this process's quicker way to them."""
    work = here or (lambda ours: (job.do(loop, chunk) for chunk in ours))
    yield from _Sharing(loop.campaign, job, work).of(chunks) if has_redis() else work(chunks)


def helping(
    home: Campaign,
    jobs: Iterable[type[Job]],
    loop_of: Callable[[int], Loop],
    attempt: Callable[[Callable[[], None]], bool],
) -> Huey:
    """A queue whose consumer does others' chunks. `loop_of` takes a project's id, or 0 for home."""
    queue, by_name = redis_queue(home, QUEUE), {job.__name__: job for job in jobs}

    def help_with(ticket: str, project: int, name: str, job: object, chunk: Chunk) -> bool:
        def do() -> None:
            arrays = by_name[name].model_validate(job).do(loop_of(project), chunk)
            np.savez(content := io.BytesIO(), *arrays)
            write_whole(_result_path(home, ticket), content.getvalue())

        return attempt(do)

    queue.task(name=QUEUE)(help_with)
    return queue


@dataclass
class _Offer:
    chunk: Chunk
    ticket: str
    message: bytes | None = None  # While it is in the queue, for all that we know.
    taken_at: float | None = None  # When we found that a worker had it.
    result: Arrays | None = None


class _Sharing:
    def __init__(self, campaign: Campaign, job: Job, work: Work) -> None:
        self._home, self._work = campaign.home, work
        self._queue = redis_queue(campaign, QUEUE)
        # Huey knows a task by its name and its module, so this stands for `help_with`.
        self._task = self._queue.task(name=QUEUE)(lambda: None)
        self._about = campaign.project, type(job).__name__, job.model_dump(mode="json")
        self._slowest = self._rested_at = 0.0

    def of(self, chunks: Iterable[Chunk]) -> Iterator[Arrays]:
        rest = iter(chunks)
        # The first is ours, so that we know how long one takes.
        offers = deque(_Offer(chunk, "") for chunk in islice(rest, 1))
        try:
            while offers:
                offers.extend(map(self._offer, islice(rest, OFFERED - len(offers))))
                while (result := offers[0].result) is None:
                    self._advance(offers)
                offers.popleft()
                yield result
        finally:
            for offer in offers:
                self._take(offer)
                _result_path(self._home, offer.ticket).unlink(missing_ok=True)

    def _advance(self, offers: deque[_Offer]) -> None:
        """Collect the first, or else do the earliest that nobody has, or else wait."""
        first = offers[0]
        if not self._take(first):
            self._collect(first)
        if first.result is not None:
            return
        ours = next((each for each in offers if each.result is None and self._take(each)), None)
        if ours is None:
            time.sleep(POLL_SECONDS)
        else:
            began = time.monotonic()
            (ours.result,) = self._work([ours.chunk])
            self._slowest = max(self._slowest, time.monotonic() - began)

    def _offer(self, chunk: Chunk) -> _Offer:
        offer = _Offer(chunk, secrets.token_hex(8))
        task = self._task.s(offer.ticket, *self._about, list(chunk), id=offer.ticket)
        offer.message = self._queue.serialize_task(task)
        self._ask(lambda: self._queue.storage.enqueue(offer.message))
        return offer

    def _take(self, offer: _Offer) -> bool:
        """Whether it is ours to do. Only one of us can take it off the queue."""
        storage, message, offer.message = self._queue.storage, offer.message, None
        if message and self._ask(lambda: storage.conn.lrem(storage.queue_key, -1, message)) == 0:
            offer.taken_at = time.monotonic()
        return offer.taken_at is None

    def _collect(self, offer: _Offer) -> None:
        """It is ours again if its worker is late or has failed, so any error is met here."""
        has_worked = self._ask(lambda: self._queue.get(offer.ticket))
        path = _result_path(self._home, offer.ticket)
        if has_worked is True:
            try:
                with np.load(path) as file:
                    offer.result = list(file.values())
                path.unlink()
                return
            except FileNotFoundError:
                log.warning("A worker's result is not in %s. Is that folder shared?", path.parent)
        elif has_worked is None:
            if time.monotonic() - (offer.taken_at or 0) < PATIENCE * self._slowest:
                return
            log.info("A worker is late with a chunk, which is done here instead.")
        offer.taken_at = None

    def _ask(self, call: Callable[[], T]) -> T | None:
        """None while Redis is away."""
        from redis import RedisError

        if time.monotonic() >= self._rested_at:
            try:
                return call()
            except RedisError as error:
                log.warning("Working alone, since Redis does not answer: %s", error)
                self._rested_at = time.monotonic() + REST_SECONDS
        return None


def _result_path(home: Campaign, ticket: str) -> Path:
    """A row of a map is tens of megabytes, which Redis is spared."""
    return home.cache(QUEUE, f"{ticket}.npz")
