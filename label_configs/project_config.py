"""The questions that a team's own label config asks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from xml.etree import ElementTree

import numpy as np

from label_configs.drawing import OBJECT, draw
from label_configs.errors import ConfigError, ResultError
from label_configs.legend import MOST_CLASSES
from label_configs.prompts import Prompt
from label_configs.question import Question
from label_configs.results import Mask, Result, Shape, Tool, parse, ticks_of
from label_configs.text import storable
from label_configs.tracing import Pen, trace

DRAWING = "drawing"
BACKGROUND = "background"
PRELABEL_ID = "terraloop"
MOST_CHOICES = 255
MOST_TICKS = 6  # Each combination of a multiple choice is a class.
UNNAMED_FIELD = "$undefined$"  # Where a file that was uploaded before the config lands.

Legends = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Drawing:
    """All that is drawn on a task, with whichever tool and on whichever image."""

    legend: tuple[str, ...]
    views: tuple[str, ...]
    pens: Mapping[int, Pen]  # By class. One that has left the config has none.
    prompt_controls: frozenset[str]
    name: str = DRAWING

    def from_result(self, result: object, shape: Shape) -> Mask:
        regions = [r for r in parse(result) if r.from_name not in self.prompt_controls]
        return draw(regions, shape, self.legend[1:])

    def to_result(self, value: Mask) -> Result:
        return trace(value, self.pens, PRELABEL_ID)

    def prompt(self, result: object) -> Prompt | None:
        if not (regions := parse(result)):
            return None
        last, pens = regions[-1], list(self.pens.values())
        pen = next((pen for pen in pens if pen.label == last.label), pens[0])
        date = self.views.index(last.to_name if last.to_name in self.views else pen.image)
        return Prompt.of(regions, date, pen)


@dataclass(frozen=True)
class Choice:
    """One Choices tag. Several ticks are one class, such as "Cloud + Haze"."""

    name: str
    legend: tuple[str, ...]
    control: str
    image: str

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        ticks = set(ticks_of(parse(result), self.control))
        if not ticks:
            return None
        if (ticked := " + ".join(sorted(ticks))) not in self.legend:
            raise ResultError(f"the choice {ticked!r:.80} is not one of {list(self.legend)}")
        return np.full((1, 1), self.legend.index(ticked), np.uint8)

    def to_result(self, value: Mask) -> Result:
        ticks = {"choices": self.legend[value.item()].split(" + ")}
        return [
            {"type": "choices", "from_name": self.control, "to_name": self.image, "value": ticks}
        ]


@dataclass(frozen=True)
class ProjectConfig:
    fields: tuple[str, ...]  # Of a task's data, one for each image.
    questions: tuple[Question, ...]  # The drawing, if there is one, comes last.
    has_smart_tools: bool

    @classmethod
    def parse(cls, xml: str, earlier: Legends | None = None) -> "ProjectConfig":
        """A class keeps its number in the `earlier` legends, however the config was edited."""
        tags = list(_tags(xml))
        images = [tag for tag in tags if tag.kind == "image"]
        if not 1 <= len(images) <= 2 or not all(i.get("value").startswith("$") for i in images):
            raise ConfigError(
                f"The config has {len(images)} Image tags, and Terraloop needs one or two, each "
                'with a value such as "$image". Correct it under Settings > Labeling Interface.'
            )
        views = tuple(image.get("name") for image in images)
        controls = [tag for tag in tags if tag.get("toname").split(",")[0] in views]
        questions: list[Question] = list(_choices(controls, earlier or {}))
        if drawing := _drawing(controls, views, earlier or {}):
            questions.append(drawing)
        if not questions:
            raise ConfigError(
                "The config has no brush, bitmask, polygon, vector, rectangle, ellipse or Choices "
                "tag for its image. Add one under Settings > Labeling Interface."
            )
        fields = tuple(image.get("value")[1:] for image in images)
        return cls(fields, tuple(questions), bool(drawing and any(map(_is_prompt, controls))))

    @property
    def legends(self) -> dict[str, list[str]]:
        return {question.name: list(question.legend) for question in self.questions}

    def links(self, data: Mapping[str, object]) -> list[str]:
        """A task's image addresses. One that it lacks is empty."""
        found = (_lookup(data, name) or data.get(UNNAMED_FIELD) for name in self.fields)
        return [storable(link).strip() if isinstance(link, str) else "" for link in found]


@dataclass(frozen=True)
class _Tag:
    """The editor ignores the letter case of tags and attributes."""

    kind: str
    attributes: Mapping[str, str]
    options: Sequence[str] = field(default=())  # As results spell them.

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")


def _tags(xml: str) -> Iterator[_Tag]:
    try:
        root = ElementTree.fromstring(xml.strip())
    except ElementTree.ParseError as error:
        raise ConfigError(f"The config is not XML ({error}). Correct it.") from error
    for element in root.iter():
        inside = (e for e in element.iter() if e.tag.lower() in ("label", "choice"))
        options = [e.get("alias") or e.get("value") or "" for e in inside]
        attributes = {name.lower(): value for name, value in element.attrib.items()}
        yield _Tag(element.tag.lower(), attributes, list(dict.fromkeys(options)))


def _is_prompt(tag: _Tag) -> bool:
    is_smart = "true" in (tag.get("smart"), tag.get("smartonly"))
    return is_smart and tag.kind.startswith(("keypoint", "rectangle"))


def _drawing(controls: Sequence[_Tag], views: tuple[str, ...], earlier: Legends) -> Drawing | None:
    tools = [tag for tag in controls if Tool.of(tag.kind)]
    # A smart rectangle only points at an object, unless there is nothing else to draw with.
    drawn = [tag for tag in tools if not _is_prompt(tag)] or tools
    pens: dict[str, Pen] = {}
    for tag in drawn:
        for pen in _pens(tag, controls):
            pens.setdefault(pen.label or OBJECT, pen)
    if not pens:
        return None
    classes = _extended(earlier.get(DRAWING, ())[1:], list(pens), MOST_CLASSES - 1)
    return Drawing(
        legend=(BACKGROUND, *classes),
        views=views,
        pens={classes.index(name) + 1: pen for name, pen in pens.items()},
        prompt_controls=frozenset(tag.get("name") for tag in tools if tag not in drawn),
    )


def _pens(tag: _Tag, controls: Sequence[_Tag]) -> Iterator[Pen]:
    tool, image = Tool(tag.kind.removesuffix("labels")), tag.get("toname").split(",")[0]
    beside = [c for c in controls if c.kind == "labels" and c.get("toname") == image]
    can_turn = tag.get("canrotate") != "false"
    if tag.kind == tool and not beside:
        yield Pen(tool, tag.get("name"), image, None, can_turn=can_turn)
    for source in beside if tag.kind == tool else [tag]:
        if source.get("value").startswith("$"):
            raise ConfigError(
                f"The labels of {source.get('name')!r} come from each task, so they are no fixed "
                "legend. List them as Label tags."
            )
        separate = None if source is tag else source.get("name")
        for label in source.options:
            yield Pen(tool, tag.get("name"), image, label, separate, can_turn)


def _choices(controls: Sequence[_Tag], earlier: Legends) -> Iterator[Choice]:
    """Not those about one region, nor a lone tick box, which is a switch and not a question."""
    for tag in controls:
        if tag.kind != "choices" or tag.get("perregion") == "true" or len(tag.options) < 2:
            continue
        name, options = f"choices:{tag.get('name')}"[:255], tag.options
        if tag.get("choice") == "multiple":
            if len(options) > MOST_TICKS:
                continue
            sizes = range(1, len(options) + 1)
            options = [" + ".join(c) for n in sizes for c in combinations(sorted(options), n)]
        legend = _extended(earlier.get(name, ()), options, MOST_CHOICES)
        yield Choice(name, legend, tag.get("name"), tag.get("toname"))


def _extended(earlier: Sequence[str], current: Sequence[str], most: int) -> tuple[str, ...]:
    classes = tuple(dict.fromkeys([*earlier, *current]))
    if len(classes) > most:
        raise ConfigError(f"The config has {len(classes)} labels. Keep it to {most}.")
    return classes


def _lookup(data: object, path: str) -> object:
    """`$a.b` reads a field of a field."""
    for name in path.split("."):
        data = data.get(name) if isinstance(data, Mapping) else None
    return data
