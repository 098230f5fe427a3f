"""How commands print: results to standard output, progress to standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from typing import Annotated, TypeVar

import typer
from rich import progress
from rich.console import Console
from rich.table import Table

T = TypeVar("T")
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def console(*, stderr: bool = False) -> Console:
    """A console on which users' text stays text."""
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 10_000  # A file or a pipe has no edge to wrap at.
    return screen


def print_json(result: object) -> None:
    """Print dataclasses, and containers of them, as JSON."""

    def plain(value: object) -> object:
        return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)

    print(json.dumps(result, indent=2, default=plain))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats get three decimals, and None a dash."""
    table = Table(box=None, pad_edge=False, show_header=any(headers))
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console().print(table)


def print_figures(figures: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        print_json(figures)
    else:
        print_table(["", ""], [(name.replace("_", " "), v) for name, v in figures.items()])


def print_shifts(shifts: Mapping[str, object | None]) -> None:
    unknown = "not found, since the dates have too little in common"
    for name, shift in shifts.items():
        console().print(f"Shift of the later date in {name}: {shift or unknown}.")


def tracked(items: Sequence[T], description: str) -> Iterator[T]:
    """The items, under a progress bar."""
    with progress_bar(description) as advance:
        for done, item in enumerate(items, 1):
            yield item
            advance(done / len(items))


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """A bar, on a terminal, and a function to call with the share that is done."""
    screen = console(stderr=True)
    with progress.Progress(
        progress.TextColumn(description, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=screen,
        transient=True,
        disable=not screen.is_terminal,
    ) as bar:
        task = bar.add_task(description, total=1)
        yield lambda done: bar.update(task, completed=done)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
