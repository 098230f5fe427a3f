"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work that is done."""


def quietly(done: float) -> None:
    """The Progress of work that nobody watches."""


def part_of(progress: Progress, index: int, parts: int) -> Progress:
    """The Progress of one among several equal parts of the work."""
    return lambda done: progress((index + done) / parts)
