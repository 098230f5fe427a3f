"""Numbers and times as pages show them."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape

NOTHING = "\N{EN DASH}"
UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def number(value: float | None, digits: int = 0) -> str:
    return NOTHING if value is None else f"{value:z,.{digits}f}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    unit, length = next((each for each in UNITS if seconds >= 1.5 * each[1]), UNITS[-1])
    return counted(round(seconds / length), unit)


def working_time(hours: float) -> str:
    """A day would be taken for a working day, so the largest unit is the hour."""
    return counted(round(hours), "hour") if hours >= 1.5 else duration(3600 * hours)


def ago(moment: datetime) -> Markup:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return Markup('<time datetime="{}" title="{:%Y-%m-%d %H:%M:%S} UTC">{}</time>').format(
        moment.isoformat(), moment, "just now" if seconds < 45 else f"{duration(seconds)} ago"
    )


def with_code(text: str) -> Markup:
    """Messages put commands in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (number, counted, duration, working_time, ago, with_code)
}
