"""A chip as people judge it: beside its surroundings, with scale bars, and over other dates."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from imagery.render import Rgb

SIDE, GAP, ACROSS = 480, 12, 5
CONTEXT = 4  # How many times as wide the wider view is.
PAPER = "#202020"


def chip_view(
    chip: Rgb, context: Rgb | None, metres: float | None, series: Sequence[tuple[str, Rgb]] = ()
) -> Rgb:
    """`metres` is the chip's width, and `series` are captioned pictures of the wider view."""
    small = (2 * SIDE + GAP - GAP * (ACROSS - 1)) // ACROSS
    rows = math.ceil(len(series) / ACROSS)
    sheet = Image.new("RGB", (2 * SIDE + GAP, SIDE + rows * (small + GAP)), PAPER)
    sheet.paste(_panel(chip, SIDE, metres), (0 if context is not None else (SIDE + GAP) // 2, 0))
    if context is not None:
        sheet.paste(_framed(_panel(context, SIDE, metres and CONTEXT * metres)), (SIDE + GAP, 0))
    for index, (caption, picture) in enumerate(series):
        panel, (row, column) = _framed(_panel(picture, small, None)), divmod(index, ACROSS)
        _write(panel, (6, 4), caption[:22])
        sheet.paste(panel, (column * (small + GAP), SIDE + GAP + row * (small + GAP)))
    return np.asarray(sheet)


def _panel(picture: Rgb, side: int, metres: float | None) -> Image.Image:
    panel = Image.fromarray(picture).resize((side, side), Image.Resampling.BICUBIC)
    if metres:
        power = 10 ** math.floor(math.log10(metres / 3))
        length = max(step * power for step in (1, 2, 5) if step * power <= metres / 3)
        bar = 12, side - 18, 12 + side * length / metres, side - 12
        ImageDraw.Draw(panel).rectangle(bar, "white", "black")
        _write(
            panel, (12, side - 40), f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
        )
    return panel


def _framed(panel: Image.Image) -> Image.Image:
    near, far = (panel.width * (1 + sign / CONTEXT) / 2 for sign in (-1, 1))
    ImageDraw.Draw(panel).rectangle((near, near, far, far), outline="yellow", width=2)
    return panel


def _write(panel: Image.Image, corner: tuple[int, int], text: str) -> None:
    ImageDraw.Draw(panel).text(
        corner, text, "white", font_size=15, stroke_width=2, stroke_fill="black"
    )
