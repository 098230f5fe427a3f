"""Reading, computing and writing at the same time."""

from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import rasterio.env

Item = TypeVar("Item")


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
