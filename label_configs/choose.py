"""A question that is answered with one key: which of a few classes."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from xml.etree.ElementTree import SubElement, fromstring, tostring

import numpy as np

from label_configs.errors import ResultError
from label_configs.question import Framing
from label_configs.results import Mask, Result, Shape, parse, ticks_of
from label_configs.text import CANNOT_TELL, KEYS, literal

CONTROL = "answer"


@dataclass(frozen=True)
class Choose:
    """`ask` stands above the pictures, and `brief` in the help. Both are plain text."""

    name: str
    title: str
    ask: str
    brief: str
    legend: tuple[str, ...]
    views: tuple[str, ...]
    framing: Framing = "tile"
    assisted: bool = False

    def config(self) -> str:
        root = fromstring(files(__package__).joinpath("choose.xml").read_text("utf-8"))
        header, choices, pictures = root[1:]
        root.set("className", f"choose of-{min(len(self.views), 2)} {self.framing}")
        header.set("value", literal(self.ask))
        choices.set("toName", self.views[-1])
        for index, name in enumerate(self.legend):
            key = {"hotkey": KEYS[index]} if index < len(KEYS) else {}
            SubElement(choices, "Choice", key, value=literal(name))
        SubElement(choices, "Choice", value=CANNOT_TELL, hotkey="x")
        for view in self.views:
            frame = SubElement(pictures, "View", className="picture")
            if len(self.views) > 1:
                SubElement(frame, "Header", value=view.capitalize(), size="5")
            size = dict.fromkeys(("width", "maxWidth"), "var(--side)")
            SubElement(frame, "Image", size, name=view, value=f"${view}", crossOrigin="anonymous")
        if self.framing == "series":
            SubElement(root, "Header", value="$where", size="5")
        return tostring(root, "unicode")

    def instructions(self) -> str:
        return (
            f"<p>{html.escape(self.brief)}</p>"
            "<p>Press the key beside your answer, and then Ctrl+Enter to submit.</p>"
        )

    def task_data(self, urls: Mapping[str, str]) -> dict[str, str]:
        return dict(urls)

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        ticks = ticks_of(parse(result), CONTROL)
        if ticks in ([], [CANNOT_TELL]):
            return None
        if len(ticks) > 1 or ticks[0] not in (shown := list(map(literal, self.legend))):
            raise ResultError(f"the answer {ticks!s:.80} is not one of {list(self.legend)}")
        return np.full((1, 1), shown.index(ticks[0]), np.uint8)

    def to_result(self, value: Mask) -> Result:
        tick = {"choices": [literal(self.legend[value.item()])]}
        return [{"type": "choices", "from_name": CONTROL, "to_name": self.views[-1], "value": tick}]
