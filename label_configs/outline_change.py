"""The question of a change campaign: outline what changed between two dates."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from urllib.parse import quote

from label_configs.drawing import draw
from label_configs.prompts import Prompt
from label_configs.question import Framing
from label_configs.results import Mask, Result, Shape, Tool, parse, ticks_of
from label_configs.text import CANNOT_TELL
from label_configs.tracing import Pen, trace

CHANGED = "Changed"
NO_CHANGE = "No change"
PROMPT_CONTROLS = ("click", "box")
ON_BEFORE = "Click before"  # The editor does not say which date is showing, but a label can.


@dataclass(frozen=True)
class OutlineChange:
    """`brief` tells annotators, in plain text, what counts as change."""

    brief: str
    assisted: bool = False
    name: str = "outline"
    legend: tuple[str, ...] = (NO_CHANGE, CHANGED)
    views: tuple[str, ...] = ("before", "after")
    title: str = ""
    framing: Framing = "tile"

    def config(self) -> str:
        """The smart tools are hidden and not left out, which Label Studio refuses once used."""
        xml = files(__package__).joinpath("outline_change.xml").read_text("utf-8")
        return xml if self.assisted else xml.replace('="assist"', '="unassisted"')

    def instructions(self) -> str:
        pages = ["outline_change.html", *(["assist.html"] if self.assisted else [])]
        keys = "".join(files(__package__).joinpath(page).read_text("utf-8") for page in pages)
        return f"<p>{html.escape(self.brief)}</p>{keys}"

    def task_data(self, urls: Mapping[str, str]) -> dict[str, str]:
        before = quote(urls["before"], safe=":/%[]@")
        return {**urls, "css": f'<style>.change{{--before:url("{before}")}}</style>'}

    def to_result(self, value: Mask) -> Result:
        return trace(value, dict(enumerate(map(_brush, self.legend[1:]), 1)), "region")

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        """A verdict outranks whatever is on the canvas, which the editor hides to show that."""
        regions = [r for r in parse(result) if r.from_name not in PROMPT_CONTROLS]
        verdicts = set(ticks_of(regions, "verdict"))
        if CANNOT_TELL in verdicts:
            return None
        return draw([] if NO_CHANGE in verdicts else regions, shape, self.legend[1:])

    def prompt(self, result: object) -> Prompt | None:
        regions = parse(result)
        is_on_before = any(region.label == ON_BEFORE for region in regions)
        return Prompt.of(regions, 0 if is_on_before else 1, _brush(self.legend[1]))


def _brush(label: str) -> Pen:
    return Pen(Tool.BRUSH, "brush", "after", label)
