import numpy as np
import pytest

from quality_plugins.errors import QualityError
from quality_plugins.masks.doubt import contradicts, disputed, in_doubt
from quality_plugins.masks.pooled import Pooled
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.values import NODATA


def box(left, width=20):
    mask = np.zeros((40, 100), dtype=np.uint8)
    mask[10:30, left : left + width] = 1
    return mask


HOUSE, NEARLY, AGAIN, ELSEWHERE, FAR, BLANK = box(5), box(6), box(4), box(40), box(70), box(0, 0)
SKILL = {"expert": 0.9, "ann": 0.75, "bob": 0.75, "weak": 0.3, "idle": 0.0}


@pytest.mark.parametrize(
    ("answers", "shown", "model", "expected"),
    [
        pytest.param({"ann": BLANK}, "", BLANK, False, id="a trusted blank"),
        pytest.param({"ann": BLANK}, "", HOUSE, True, id="a blank that the model doubts"),
        pytest.param({"new": BLANK}, "", BLANK, True, id="a stranger's blank"),
        pytest.param({"ann": HOUSE}, "", None, True, id="one drawing"),
        pytest.param({"expert": HOUSE}, "", None, False, id="an expert's drawing"),
        pytest.param({"expert": HOUSE}, "", FAR, True, id="an expert against the model"),
        pytest.param({"ann": HOUSE}, "", NEARLY, False, id="seconded by the model"),
        pytest.param({"ann": HOUSE}, "ann", NEARLY, True, id="seconded by its own pre-label"),
        pytest.param({"expert": HOUSE}, "expert", HOUSE, True, id="an accepted pre-label"),
        pytest.param({"ann": HOUSE, "bob": HOUSE}, "ann bob", HOUSE, True, id="accepted twice"),
        pytest.param({"ann": HOUSE, "bob": HOUSE}, "", None, True, id="a copy"),
        pytest.param({"ann": HOUSE, "new": NEARLY}, "", None, False, id="two agree"),
        pytest.param({"ann": HOUSE, "bob": FAR}, "", None, True, id="two differ"),
        pytest.param({"new": BLANK, "weak": BLANK}, "", None, False, id="two blanks"),
        pytest.param({"new": BLANK, "weak": BLANK}, "", HOUSE, True, id="two doubtful blanks"),
        pytest.param({"new": BLANK, "idle": BLANK}, "", None, True, id="an idler's blank"),
        pytest.param({"ann": HOUSE, "bob": NEARLY, "new": FAR}, "", None, False, id="two of three"),
        pytest.param({"ann": HOUSE, "bob": ELSEWHERE, "new": FAR}, "", None, True, id="all differ"),
    ],
)
def test_another_answer_is_asked_for_only_in_doubt(answers, shown, model, expected):
    tile = MaskTile(answers, prelabels=dict.fromkeys(shown.split(), model))
    assert in_doubt(tile, Pooled().merge(tile, 2), SKILL, model) is expected


@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        ([HOUSE], False),
        ([BLANK, BLANK, HOUSE], False),
        ([HOUSE, NEARLY, AGAIN, FAR], False),
        ([HOUSE, BLANK], True),
        ([HOUSE, ELSEWHERE, FAR], True),
        ([HOUSE, HOUSE, FAR], True),
    ],
)
def test_a_tile_is_disputed_without_a_majority_of_sources(masks, expected):
    tile = MaskTile({str(index): mask for index, mask in enumerate(masks)})
    assert disputed(tile, Pooled().merge(tile, 2)) is expected


@pytest.mark.parametrize(
    ("label", "probability", "expected"),
    [
        pytest.param(BLANK, HOUSE * 0.97, True, id="a missed house"),
        pytest.param(HOUSE, BLANK * 1.0, True, id="an invented house"),
        pytest.param(BLANK, HOUSE * 0.7, False, id="an unsure model"),
        pytest.param(HOUSE, box(7) * 1.0, False, id="another outline"),
        pytest.param(BLANK, box(7, 2) * 1.0, False, id="a sliver"),
        pytest.param(BLANK, BLANK * 1.0, False, id="nothing"),
        pytest.param(HOUSE * NODATA, HOUSE * 1.0, False, id="nodata in the label"),
        pytest.param(HOUSE, BLANK * np.nan, False, id="nodata in the imagery"),
    ],
)
def test_the_model_contradicts_only_when_sure_of_something_solid(label, probability, expected):
    assert contradicts(label, probability) is expected


@pytest.mark.parametrize(("probability", "message"), [(HOUSE.T, "shape"), (HOUSE * 3.0, "logits")])
def test_bad_probabilities_are_named(probability, message):
    with pytest.raises(QualityError, match=message):
        contradicts(HOUSE, probability)
