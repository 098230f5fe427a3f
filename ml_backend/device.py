"""What this machine computes on."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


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
        return
    pending: deque[Future[Result]] = deque()
    for item in chain(first, rest):
        pending.append(_threads(count).submit(work, item))
        if len(pending) > 2 * count:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


@cache
def _threads(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, "torch", torch.set_num_threads, (1,))
