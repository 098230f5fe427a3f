import numpy as np
import pytest
from label_studio_sdk.label_interface import LabelInterface

from label_configs.drawing import draw
from label_configs.errors import ResultError
from label_configs.outline_change import OutlineChange
from label_configs.results import parse
from label_configs.tracing import MAX_REGIONS

QUESTION = OutlineChange("Find <b>new</b> roofs")
SHAPE = (40, 80)
MASK = np.zeros(SHAPE, np.uint8)
MASK[4:12, 8:24] = MASK[20:30, 40:44] = 1


def choice(control, value):
    return {"type": "choices", "from_name": control, "value": {"choices": [value]}}


def polygon(points, label="Changed"):
    return {"type": "polygonlabels", "value": {"points": points, "polygonlabels": [label]}}


def test_a_prelabel_has_a_region_for_each_object_and_fits_the_config():
    result = QUESTION.to_result(MASK)
    assert len(result) == 2
    prediction = {"result": result, "score": 0.5, "model_version": "1"}
    assert LabelInterface(QUESTION.config()).validate_prediction(prediction)
    np.testing.assert_array_equal(QUESTION.from_result(result, SHAPE), MASK)


def test_many_objects_share_regions_and_none_is_lost():
    dots = np.zeros(SHAPE, np.uint8)
    dots[::2, ::2] = 1
    result = QUESTION.to_result(dots)
    assert len(result) == MAX_REGIONS
    np.testing.assert_array_equal(QUESTION.from_result(result, SHAPE), dots)


def test_a_verdict_outranks_the_drawing_and_the_flip_changes_nothing():
    drawn = QUESTION.to_result(MASK)
    assert not QUESTION.from_result([*drawn, choice("verdict", "No change")], SHAPE).any()
    assert QUESTION.from_result([*drawn, choice("verdict", "Cannot tell")], SHAPE) is None
    assert QUESTION.from_result([*drawn, choice("flip", "Show before")], SHAPE).sum() == MASK.sum()


def test_polygons_and_brush_strokes_add_up():
    first = polygon([[10, 10], [30, 10], [30, 30], [10, 30]])
    second = QUESTION.to_result(MASK * (np.arange(80) > 30))
    np.testing.assert_array_equal(QUESTION.from_result([first, *second], SHAPE), MASK)


def test_a_rectangle_turns_clockwise_about_its_first_corner():
    value = {"x": 50, "y": 25, "width": 25, "height": 10, "rotation": 90, "rectanglelabels": ["a"]}
    mask = draw(parse([{"type": "rectanglelabels", "value": value}]), SHAPE, ["a"])
    assert mask.sum() == mask[10:30, 36:40].size == mask[10:30, 36:40].sum()


@pytest.mark.parametrize(
    "result",
    [None, "text", [{"value": {}}], [polygon([[1, "x"]])], [polygon([[1, 1]] * 3, "Cloud")]],
)
def test_a_result_that_makes_no_sense_is_refused(result):
    with pytest.raises(ResultError):
        QUESTION.from_result(result, SHAPE)


def test_the_admins_text_stays_text():
    assert "Find &lt;b&gt;new&lt;/b&gt; roofs" in QUESTION.instructions()
    css = QUESTION.task_data({"before": 'http://h/"){}</style>', "after": ""})["css"]
    assert css.count('"') == 2
    assert css.count("</style>") == 1
