"""The crowd's question: is more than half of this chip of the class that is proposed?"""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from label_configs.choose import CONTROL
from label_configs.errors import ResultError
from label_configs.question import Framing
from label_configs.results import Mask, Result, Shape, parse, ticks_of
from label_configs.text import storable

NO, YES, MAYBE = "No", "Yes", "Maybe"
ANY_PILE = "Any pile"
CARD_STYLE = "<style>.verify .answers{display:none} .verify .ask{border-color:#2563eb}</style>"


@dataclass(frozen=True)
class Verify:
    brief: str
    name: str = "verify"
    legend: tuple[str, ...] = (NO, YES)
    views: tuple[str, ...] = ("chip",)
    title: str = ""
    framing: Framing = "chip"
    assisted: bool = False

    def config(self) -> str:
        return files(__package__).joinpath("verify.xml").read_text("utf-8")

    def instructions(self) -> str:
        return (
            f"<p>{html.escape(self.brief)}</p><p>The square on the wider view marks the chip. "
            "Press <b>1</b> for yes, <b>2</b> for no or <b>3</b> for maybe, then Ctrl+Enter.</p>"
            "<p>Some chips are controls, which win or lose a point. A card tells you afterwards. "
            "To work on one class and region, choose its pile before you submit.</p>"
        )

    def task_data(self, urls: Mapping[str, str]) -> dict[str, str]:
        return dict(urls)

    def from_result(self, result: object, shape: Shape) -> Mask | None:
        ticks = ticks_of(parse(result), CONTROL)
        if ticks not in ([], [MAYBE], [YES], [NO]):
            raise ResultError(f"the answer {ticks!s:.80} is not {YES}, {NO} or {MAYBE}")
        return None if ticks in ([], [MAYBE]) else np.full((1, 1), ticks == [YES], np.uint8)

    def to_result(self, value: Mask) -> Result:
        tick = {"choices": [self.legend[value.item()]]}
        return [{"type": "choices", "from_name": CONTROL, "to_name": "chip", "value": tick}]


def captions(ask: str, where: str, piles: Sequence[str], *, is_card: bool) -> dict[str, object]:
    """The rest of a task's data. A card has nothing to answer."""
    options = [{"value": pile} for pile in (ANY_PILE, *piles)]
    return {
        "ask": ask,
        "where": where,
        "piles": options,
        "css": CARD_STYLE if is_card else "<i></i>",
    }


def chosen_pile(result: object) -> str | None:
    try:
        return next(map(storable, ticks_of(parse(result), "pile")), None)
    except ResultError:
        return None
