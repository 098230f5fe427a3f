"""What every installed mask aggregator must do, a third party's included."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from quality_plugins import registry
from quality_plugins.accuracy import iou
from quality_plugins.errors import QualityError
from quality_plugins.masks.protocol import MaskAggregator, MaskTile
from quality_plugins.values import NODATA

TEAM = dict.fromkeys("abcde", "careful")
SQUARE = np.pad(np.ones((4, 4), dtype=np.uint8), ((2, 4), (3, 5)))


@pytest.fixture(params=registry.names(registry.MASKS))
def method(request):
    return registry.load(registry.MASKS, request.param)


def merge(method, answers, classes=2):
    tile = MaskTile(answers)
    return method.merge(tile, classes, method.fit([tile], classes))


def test_the_built_ins_are_registered():
    assert {"majority", "em", "staple", "pooled"} <= set(registry.names(registry.MASKS))


def test_it_follows_the_protocol(method):
    assert isinstance(method, MaskAggregator)


@pytest.mark.parametrize("people", [1, 2, 3, 70])
@pytest.mark.parametrize("mask", [SQUARE, SQUARE * 0, SQUARE * 0 + 1], ids=["some", "none", "all"])
def test_a_unanimous_answer_is_the_label(method, mask, people):
    merged = merge(method, {str(person): mask for person in range(people)})
    np.testing.assert_array_equal(merged.mask, mask)
    assert (merged.confidence > 0.5).all()
    assert set(merged.error_rates.values()) == {0}


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.uint16, np.int64])
def test_every_dtype_gives_the_same_mask(method, town, draw, dtype):
    answers = draw(town(), **TEAM)
    merged = merge(method, {name: mask.astype(dtype) for name, mask in answers.items()})
    np.testing.assert_array_equal(merged.mask, merge(method, answers).mask)
    assert merged.mask.dtype == np.uint8
    assert 0 < merged.mask.mean() < 0.5


@pytest.mark.parametrize("classes", [2, 5])
def test_the_label_beats_the_average_answer(method, town, draw, classes):
    gains = []
    for truth in [town(classes) for _ in range(5)]:
        answers = draw(truth, **TEAM)
        average = np.mean([iou(answer, truth) for answer in answers.values()])
        gains.append(iou(merge(method, answers, classes).mask, truth) - average)
    assert np.mean(gains) > 0.03


def test_the_worst_answer_has_the_highest_error_rate(method, town, draw):
    rates = merge(method, draw(town(), **TEAM, z="random")).error_rates
    assert max(rates, key=rates.get) == "z"


def test_confidence_is_lower_where_people_differ(method, town, draw):
    answers = draw(town(), **TEAM)
    confidence, votes = merge(method, answers).confidence, sum(answers.values())
    assert confidence[(votes == 2) | (votes == 3)].mean() < confidence[votes == 5].mean()


def test_nodata_is_not_a_vote(method):
    half = SQUARE.copy()
    half[:4] = NODATA
    everyone = SQUARE.copy()
    everyone[0] = NODATA
    merged = merge(method, {"a": half, "b": half, "c": everyone})
    np.testing.assert_array_equal(merged.mask, everyone)
    assert not merged.confidence[0].any()
    assert set(merged.error_rates.values()) == {0}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    masks=st.lists(
        arrays(np.uint8, (3, 4), elements=st.sampled_from([0, 1, 2, NODATA])),
        min_size=1,
        max_size=5,
    )
)
def test_any_answers_give_a_valid_label_in_any_order(method, masks):
    answers = {f"a{index}": mask for index, mask in enumerate(masks)}
    merged = merge(method, answers, 3)
    backwards = merge(method, dict(reversed(answers.items())), 3)
    np.testing.assert_array_equal(merged.mask, backwards.mask)
    np.testing.assert_array_equal(merged.confidence, backwards.confidence)
    assert merged.confidence.dtype == np.float32
    assert ((merged.confidence >= 0) & (merged.confidence <= 1)).all()
    assert set(np.unique(merged.mask)) <= {0, 1, 2, NODATA}
    np.testing.assert_array_equal(merged.mask == NODATA, np.all(np.equal(masks, NODATA), axis=0))
    assert merged.error_rates.keys() == answers.keys()
    assert all(0 <= rate <= 1 for rate in merged.error_rates.values())


def test_a_stored_snapshot_serves_people_who_are_not_in_it(method, town, draw):
    gold = (MaskTile(draw(truth, a="careful", b="careful"), truth) for truth in (town(), town()))
    snapshot = method.fit(gold, 2)
    stored = json.loads(json.dumps(snapshot, allow_nan=False))
    truth = town()
    tile = MaskTile(draw(truth, **TEAM))
    merged = method.merge(tile, 2, stored)
    np.testing.assert_array_equal(merged.mask, method.merge(tile, 2, snapshot).mask)
    assert iou(merged.mask, truth) > 0.75


def test_fitting_on_nothing_is_like_not_fitting(method, town, draw):
    tile = MaskTile(draw(town(), **TEAM))
    fitted = method.merge(tile, 2, method.fit([], 2))
    np.testing.assert_array_equal(fitted.mask, method.merge(tile, 2).mask)


def test_merging_does_not_read_the_truth_or_change_the_answers(method, town, draw):
    tile = MaskTile(draw(town(), **TEAM))
    for answer in tile.answers.values():
        answer.setflags(write=False)
    told = method.merge(replace(tile, truth=town()), 2)
    np.testing.assert_array_equal(told.mask, method.merge(tile, 2).mask)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({}, "no answers"),
        ({"ann": SQUARE, "bob": SQUARE * 128}, "bob holds 128"),
        ({"ann": SQUARE, "bob": SQUARE.T}, r"bob has shape \(12, 10\)"),
        ({"ann": SQUARE * 0.5}, "ann holds float64"),
    ],
)
def test_bad_answers_are_named(method, answers, message):
    with pytest.raises(QualityError, match=message):
        method.merge(MaskTile(answers), 2)
