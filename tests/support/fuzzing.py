"""Fuzz targets for all that reads what a member can write. Each takes bytes.

A target raises only if the code under it raised something other than its own clean error.
"""

import base64
import copy
from contextlib import suppress

import numpy as np

from label_configs import rle
from label_configs.choose import Choose
from label_configs.drawing import OBJECT, draw
from label_configs.errors import ConfigError, ResultError
from label_configs.legend import Legend
from label_configs.links import file_name
from label_configs.outline_change import OutlineChange
from label_configs.paint import Paint
from label_configs.project_config import ProjectConfig
from label_configs.question import Outline
from label_configs.results import Tool, parse
from label_configs.tracing import Pen, trace
from label_configs.verify import Verify, chosen_pile

SHAPE = (12, 16)
MASK = np.zeros(SHAPE, np.uint8)
MASK[2:9, 3:11] = 1
CONFIG = """<View><Image name="after" value="$a.b"/>
<BrushLabels name="brush" toName="after"><Label value="Changed"/></BrushLabels>
<Labels name="kind" toName="after"><Label value="Changed" alias="c"/></Labels>
<Polygon name="polygon" toName="after"/><KeyPoint name="click" toName="after" smart="true"/>
<Choices name="answer" toName="after" choice="multiple"><Choice value="Yes"/><Choice value="No"/>
</Choices></View>"""
QUESTIONS = [
    OutlineChange(""),
    Paint("", Legend.parse(["Other", "Changed"]), ("after",)),
    Choose("choose", "", "", "", ("No", "Yes"), ("after",)),
    Verify(""),
    *ProjectConfig.parse(CONFIG).questions,
]
CURVED = {"isBezier": True, "controlPoint1": {"x": 9, "y": 70}, "controlPoint2": {"x": 80, "y": 5}}
LINE = [{"id": "a", "x": 5, "y": 5, **CURVED}, {"id": "b", "prevPointId": "a", "x": 60, "y": 40}]
REGIONS = [
    *(trace(MASK, {1: Pen(tool, "brush", "after", "Changed")}, tool)[0] for tool in Tool),
    *trace(MASK, {1: Pen(Tool.POLYGON, "polygon", "after", "Changed", "kind")}, "two"),
    {"type": "vectorlabels", "value": {"vertices": LINE, "vectorlabels": ["Changed"]}},
    {"type": "keypoint", "from_name": "click", "to_name": "after", "value": {"x": 1, "y": 2}},
    *(
        {"type": "choices", "from_name": control, "value": {"choices": ["Yes"]}}
        for control in ("answer", "verdict", "pile")
    ),
]
ODD = [None, True, 0, -1, 255, 1e6, -1e6, 1e-320, 1e308, float("nan"), float("inf"), 10**400]
ODD += ["", "a", "b", "v0", "\0", "\ud800", "Changed", "labels", "vector", "data:,é", [], {}, [[]]]


def brush(data):
    with suppress(ResultError):
        assert rle.decode(list(data), SHAPE).shape == SHAPE
    if int.from_bytes(data[:4]) < 2**16:  # Larger sizes are only slower.
        with suppress(ResultError):
            rle.decode(data, rle.guess_shape(data))


def bitmask(data):
    url = f"data:image/png;base64,{base64.b64encode(data).decode()}"
    with suppress(ResultError):
        draw(parse([{"type": "bitmask", "value": {"imageDataURL": url}}]), SHAPE, [OBJECT])


def result(data):
    """Each three bytes change one part of a valid result, which every question then reads."""
    whole = [copy.deepcopy([REGIONS[byte % len(REGIONS)] for byte in data[:3]])]
    for where, how, what in zip(*[iter(data[3:60])] * 3, strict=False):
        places = list(_places(whole))
        holder, key = places[where % len(places)]
        other, other_key = places[what % len(places)]
        if how % 4 == 0 and holder is not whole:
            del holder[key]
        else:
            choices = [ODD[what % len(ODD)], what - 64.5, copy.deepcopy(other[other_key])]
            holder[key] = copy.deepcopy(choices[how % 3])
    (chosen_pile(whole[0]) or "").encode()
    for question in QUESTIONS:
        with suppress(ResultError):
            value = question.from_result(whole[0], SHAPE)
            assert value is None or value.shape in (SHAPE, (1, 1))
            assert value is None or value.max() < len(question.legend)
        if isinstance(question, Outline):
            with suppress(ResultError):
                question.prompt(whole[0])


def config(data):
    text = data.decode("latin-1")
    file_name(text)
    with suppress(ConfigError):
        parsed = ProjectConfig.parse(text)
        parsed.links({"a": {"b": text}})
        for question in parsed.questions:
            with suppress(ResultError):
                question.from_result(REGIONS, SHAPE)


def _places(holder):
    for key in list(holder) if isinstance(holder, dict) else range(min(len(holder), 6)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


SEEDS = {
    brush: bytes(rle.encode(MASK > 0)),
    bitmask: base64.b64decode(REGIONS[1]["value"]["imageDataURL"].partition(",")[2]),
    result: bytes(range(12)),
    config: CONFIG.encode(),
}
