"""Whatever a member posts gives an answer or a clean error, in little memory."""

import base64
import io
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from label_configs import rle
from label_configs.drawing import OBJECT, draw
from label_configs.errors import ResultError
from label_configs.results import MOST_POINTS, MOST_REGIONS, parse
from label_configs.verify import chosen_pile
from tests.support import fuzzing

MEGABYTE = 2**20


@pytest.mark.parametrize("target", [fuzzing.brush, fuzzing.bitmask, fuzzing.config])
@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 999), st.binary(max_size=3)), max_size=4))
def test_damaged_bytes(target, changes):
    data = fuzzing.SEEDS[target]
    for at, new in changes:
        data = data[: at % len(data)] + new + data[at % len(data) + 1 :]
    target(data)


@settings(max_examples=200)
@given(st.binary(min_size=3, max_size=18))
def test_damaged_results(data):
    fuzzing.result(data)


def region(tool, **value):
    return {"type": tool, "value": value}


def png_that_declares(side):
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "PNG")
    whole = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + whole[24:29]
    content = whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"


SQUARE = region("rectangle", width=100, height=100)
ZIGZAG = [[n / 1000, 100 * (n % 2)] for n in range(100_000)]


@pytest.mark.parametrize(
    ("result", "side", "cause"),
    [
        ([SQUARE] * (MOST_REGIONS + 1), 64, "over 10,000 regions"),
        ([region("polygon", points=[[1, 2]] * 3_000_000)], 64, "over 200,000 points"),
        ([region("vector", vertices=[{}] * 1000)] * 201, 64, "over 200,000 points"),
        ([region("polygon", points=[None] * MOST_POINTS)], 64, "malformed"),
        ([region("choices", choices=[None] * 3_000_000)], 64, "malformed"),
        ([region("brush", rle=[0] * (rle.MAX_BYTES + 1))], 64, "over 4 MB"),
        ([region("brush", rle=[255] * 9)], 64, "not drawn on"),
        ([region("bitmask", imageDataURL=png_that_declares(9000))], 64, "not drawn on"),
        ([region("bitmask", imageDataURL=png_that_declares(2**30))], 64, "not a PNG"),
        ([region("brush")] * 65, 8192, "together cover"),
        ([SQUARE] * 65, 8192, "together cover"),
        ([region("polygon", points=ZIGZAG)], 8192, "together cover"),
        ([SQUARE], 10**9, "over 67,108,864 pixels"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_what_is_past_a_limit_is_refused_before_memory_is_spent(result, side, cause):
    tracemalloc.start()
    try:
        with pytest.raises(ResultError, match=cause):
            draw(parse(result), (side, side), [OBJECT])
        assert tracemalloc.get_traced_memory()[1] < 32 * MEGABYTE
    finally:
        tracemalloc.stop()


def test_a_town_of_buildings_on_a_large_image_is_within_the_limits():
    corners = np.mgrid[:100:2, :100:2].reshape(2, -1).T.tolist()
    town = [region("rectangle", x=x, y=y, width=1, height=1) for x, y in corners]
    assert draw(parse(town), (4000, 4000), [OBJECT]).sum() == 2500 * 40 * 40


def test_a_line_that_crosses_itself_a_million_times_is_drawn(rng):
    vertices = [{"x": x, "y": y} for x, y in rng.uniform(0, 100, (3000, 2)).tolist()]
    assert draw(parse([region("vector", vertices=vertices)]), (64, 64), [OBJECT]).mean() > 0.95


def test_a_pile_is_text_that_any_database_takes():
    chosen = region("choices", choices=["a\0\ud800"]) | {"from_name": "pile"}
    assert chosen_pile([chosen]) == "a??"
