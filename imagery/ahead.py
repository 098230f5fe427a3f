"""Reading, computing and writing at the same time."""

from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item]) -> Generator[Item, None, None]:
    """The same items, each made on another thread while the one before it is in use.

    Close it before whatever that thread reads.
    """
    rest = ([item] for item in items)
    with ThreadPoolExecutor(1) as thread:
        coming: Future[list[Item]] = thread.submit(next, rest, [])
        while made := coming.result():
            coming = thread.submit(next, rest, [])
            yield made[0]
