import numpy as np
import pytest

from quality_plugins.masks.effort import effort
from quality_plugins.values import NODATA


def boxes(*spans, value=1):
    mask = np.zeros((14, 100), np.uint8)
    for left, right in spans:
        mask[2:12, left:right] = value
    return mask


THREE = boxes((0, 10), (20, 30), (40, 50))


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        pytest.param(None, (3, 0), id="from nothing"),
        pytest.param(THREE, (0, 0), id="already right"),
        pytest.param(boxes((1, 10), (20, 31), (40, 50)), (0, 0), id="nearly right"),
        pytest.param(boxes((0, 10), (20, 24)), (2, 0), id="one poor and one missing"),
        pytest.param(THREE + boxes((70, 80)), (0, 1), id="one to delete"),
        pytest.param(np.ones_like(THREE), (3, 0), id="one blob over all of them"),
        pytest.param(2 * THREE, (3, 3), id="all of another class"),
        pytest.param(THREE + np.eye(14, 100, 95, np.uint8), (0, 0), id="a speck"),
    ],
)
def test_objects_are_counted_as_a_person_would_fix_them(start, expected):
    assert effort(THREE, start) == expected


def test_nothing_is_drawn_on_nodata():
    assert effort(boxes((0, 10), value=NODATA), boxes((0, 10))) == (0, 0)
