"""Reading, computing and writing at the same time."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

import rasterio.env

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 4)  # More would only wait for the interpreter.


def ahead(items: Iterable[Item]) -> Generator[Item, None, None]:
    """The same items, each made on another thread while the one before it is in use.

    Close it before whatever that thread reads.
    """
    rest = ([item] for item in items)
    # A thread inherits GDAL's options only from the main thread, and jobs run on another.
    options = rasterio.env.getenv() if rasterio.env.hasenv() else {}

    def make() -> list[Item]:
        with rasterio.Env(**{k: v for k, v in options.items() if k.startswith("GDAL_")}):
            return next(rest, [])

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(make)
        while made := coming.result():
            coming = thread.submit(make)
            yield made[0]


def abreast(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on several threads, for work that opens its own files."""
    with ThreadPoolExecutor(THREADS) as threads:
        yield from map_lazily(threads, work, items, 2 * THREADS)


def map_lazily(
    threads: Executor, work: Callable[[Item], Result], items: Iterable[Item], most: int
) -> Iterator[Result]:
    """As `threads.map`, but with only so many items taken ahead."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(threads.submit(work, item))
        if len(pending) > most:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)
