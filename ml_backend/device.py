"""What this machine computes on."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from threading import Barrier
from typing import TypeVar

import torch

from imagery.ahead import map_lazily

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fast_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def lanes(device: torch.device) -> int:
    """How many pieces of work it does side by side."""
    return torch.get_num_threads() if device.type == "cpu" else 1


def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> Iterator[Result]:
    """`map`, with a core to each item: torch gains little by splitting one small convolution."""
    count, rest = lanes(device), iter(items)
    first = list(islice(rest, min(count, 2)))
    if len(first) < 2:
        yield from map(work, chain(first, rest))
    else:
        yield from map_lazily(_threads(count), work, chain(first, rest), 2 * count)


def single_core_threads(count: int) -> ThreadPoolExecutor:
    usual, started = torch.get_num_threads(), Barrier(count + 1)

    def confine() -> None:
        torch.get_num_threads()  # Its first call in a thread would undo the next line.
        torch.set_num_threads(1)
        started.wait()

    threads = ThreadPoolExecutor(count, "torch")
    for _ in range(count):
        threads.submit(confine)
    started.wait()
    torch.set_num_threads(usual)  # The last call, on any thread, holds for all that start later.
    return threads


_threads = cache(single_core_threads)
