"""A mask of several classes, on one date or on a pair. It is the change editor with more labels."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np

from label_configs.drawing import draw
from label_configs.legend import Legend
from label_configs.outline_change import NO_CHANGE, OutlineChange
from label_configs.prompts import Prompt
from label_configs.question import Framing
from label_configs.results import Mask, Result, Shape, Tool, parse, ticks_of
from label_configs.text import CANNOT_TELL, KEYS, literal
from label_configs.tracing import Pen, trace

LABELS = "class"


@dataclass(frozen=True)
class Paint:
    """Whatever is left unpainted is of the first class."""

    brief: str
    classes: Legend
    views: tuple[str, ...]
    name: str = "outline"
    title: str = ""
    framing: Framing = "tile"
    assisted: bool = False

    @property
    def legend(self) -> tuple[str, ...]:
        return self.classes.names

    def config(self) -> str:
        root, is_pair = fromstring(OutlineChange(self.brief).config()), len(self.views) > 1
        root.set("className", "change several" if is_pair else "change several alone")
        unwanted = ["tool brush", "tool polygon", "unassisted"]
        for name in unwanted if is_pair else [*unwanted, "flip", "task-css", NO_CHANGE]:
            for attribute in ("className", "value"):
                for parent in root.findall(f".//*[@{attribute}='{name}']/.."):
                    parent[:] = [tag for tag in parent if tag.get(attribute) != name]
        (controls,), (image,) = root.findall("*[@className='controls']"), root.iter("Image")
        controls.insert(0, self._tools(is_pair))
        for tag in root.iterfind(".//*[@toName]"):
            tag.set("toName", self.views[-1])
        image.attrib |= {"name": self.views[-1], "value": f"${self.views[-1]}"}
        return tostring(root, "unicode")

    def instructions(self) -> str:
        flip = (
            "<li><b>Q</b> flips between after and before, and <b>N</b> says nothing changed.</li>"
        )
        return (
            f"<p>{html.escape(self.brief)}</p>"
            "<p>If something is drawn already, it is the model's guess: correct it. "
            f"Whatever you leave unpainted is {html.escape(self.legend[0])}.</p><ul>"
            "<li>Press a class's key, and paint. <b>P</b> takes the polygon, <b>B</b> the brush. "
            "What you paint stays selected, so press <b>Esc</b> before the next class.</li>"
            "<li>What you draw later covers what was there.</li>"
            f"{flip * (len(self.views) > 1)}"
            "<li><b>X</b> says that you cannot tell. Ctrl+Enter submits.</li></ul>"
        )

    def task_data(self, urls: Mapping[str, str]) -> dict[str, str]:
        return OutlineChange(self.brief).task_data(urls) if "before" in urls else dict(urls)

    def to_result(self, value: Mask) -> Result:
        pens = (
            Pen(Tool.BRUSH, "brush", self.views[-1], literal(name), LABELS)
            for name in self.legend[1:]
        )
        return trace(value, dict(enumerate(pens, 1)), "region")

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        regions = parse(result)
        verdicts = set(ticks_of(regions, "verdict"))
        if CANNOT_TELL in verdicts:
            return None
        painted = draw(
            [] if NO_CHANGE in verdicts else regions, shape, [*map(literal, self.legend)]
        )
        return np.asarray(np.maximum(painted, 1) - 1)

    def prompt(self, result: object) -> Prompt | None:
        return None

    def _tools(self, is_pair: bool) -> Element:
        """The first class comes last, to paint over mistakes. No change needs no such label."""
        tools = Element("View")
        labels = SubElement(tools, "Labels", name=LABELS, toName="")
        for index, number in enumerate([*range(1, len(self.legend)), *[0] * (not is_pair)]):
            key = {"hotkey": KEYS[index]} if index < len(KEYS) else {}
            name, colour = literal(self.legend[number]), self.classes.colours[number]
            SubElement(labels, "Label", key, value=name, background=colour)
        for tool in ("Brush", "Polygon"):
            SubElement(tools, tool, name=tool.lower(), toName="", smart="false")
        return tools
