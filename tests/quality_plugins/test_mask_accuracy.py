from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from quality_plugins.accuracy import Accuracy, confusion, iou, kappa
from quality_plugins.errors import QualityError
from quality_plugins.values import NODATA, as_mask

masks = arrays(np.uint8, (5, 7), elements=st.sampled_from([0, 1, 2, NODATA]))


@given(masks, masks)
def test_confusion_counts_each_pixel_with_data_once(answer, truth):
    expected = [[np.sum((truth == t) & (answer == a)) for a in range(3)] for t in range(3)]
    assert confusion(answer, truth, 3).tolist() == expected
    assert confusion(answer.T, truth.T, 3).tolist() == expected
    assert iou(answer, truth) == pytest.approx(Accuracy.of(expected).iou)


def test_the_headline_is_the_change_class_not_the_mean_of_both():
    scores = Accuracy.of([[90, 2], [4, 4]])
    assert astuple(scores) == pytest.approx((0.94, 4 / 6, 0.5, 8 / 14, 0.4, (90 / 96 + 0.4) / 2))


def test_empty_against_empty_is_perfect_and_against_anything_else_is_not():
    assert set(astuple(Accuracy.of([[9, 0], [0, 0]]))) == {1}
    for matrix in [[8, 1], [0, 0]], [[8, 0], [1, 0]]:
        scores = Accuracy.of(matrix)
        assert scores.precision == scores.recall == scores.f1 == scores.iou == 0


def test_classes_that_never_occur_do_not_lower_mean_iou():
    assert Accuracy.of(np.diag([5, 0, 3])).mean_iou == 1


def test_kappa_is_cohens():
    assert kappa([[20, 5], [10, 15]]) == pytest.approx(0.4)


def test_booleans_from_a_one_bit_image_are_not_nodata():
    assert as_mask(np.asarray(Image.new("1", (2, 1), 255))).tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([[0, 128]], "the answer holds 128"),
        ([[-1, 1]], "holds -1"),
        ([[256, 1]], "holds 256"),
        ([[0.0, 1.0]], "float64"),
        ([0, 1], r"shape \(2,\)"),
        ([[0, 1, 1]], "same size"),
    ],
)
def test_what_cannot_be_placed_is_named(answer, message):
    with pytest.raises(QualityError, match=message):
        confusion(answer, [[0, 1]])
