import numpy as np
import pytest
from label_studio_sdk.label_interface import LabelInterface

from label_configs.choose import Choose
from label_configs.errors import ConfigError
from label_configs.legend import Legend
from label_configs.paint import Paint

AWKWARD = Legend.parse(["Other", 'A <b> & "c" #ff0000', "$image", "森林"])


@pytest.mark.parametrize(
    ("name", "count"), [("indonesia-7", 7), ("Indonesia-17", 17), ("ground-12", 13)]
)
def test_presets(name, count):
    assert len(Legend.parse(name).names) == count


def test_a_class_is_found_by_its_code_or_its_name_in_any_spelling():
    legend = Legend.parse("10 = Bare rock #A9A9A9, 80=Water")
    assert (legend.names, legend.colours[0], legend.codes) == (
        ("Bare rock", "Water"),
        "#A9A9A9",
        (10, 80),
    )
    assert [legend.number_of(text) for text in ("BareRock", "bare_rock", "80", "1")] == [
        0,
        0,
        1,
        None,
    ]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("forest", "name one of"),
        ("a, A", "name twice"),
        ("1=a, b", "no code"),
        ("1=a, 70000=b", "cannot hold"),
    ],
)
def test_a_legend_that_cannot_work_is_refused(entries, cause):
    with pytest.raises(ConfigError, match=cause):
        Legend.parse(entries)


@pytest.mark.parametrize("views", [("image",), ("before", "after")])
def test_painted_classes_stay_text_and_come_back(views, rng):
    question, mask = Paint("Paint.", AWKWARD, views), rng.integers(4, size=(6, 8), dtype=np.uint8)
    interface = LabelInterface(question.config())
    interface.validate()
    assert interface.validate_prediction({"result": question.to_result(mask), "score": 0.5})
    assert "$image" not in interface.get_control("class").labels
    np.testing.assert_array_equal(question.from_result(question.to_result(mask), mask.shape), mask)


def test_chosen_classes_stay_text_and_come_back():
    question = Choose("q", "Q", "Is it $5?", "", AWKWARD.names, ("before", "after"))
    interface = LabelInterface(question.config())
    for number in range(4):
        result = question.to_result(np.uint8(number))
        assert result[0]["value"]["choices"][0] in interface.get_control("answer").labels
        assert question.from_result(result, (9, 9)).item() == number
