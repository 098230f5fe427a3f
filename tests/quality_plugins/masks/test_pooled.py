import weakref

import numpy as np
import pytest
from scipy import ndimage

from quality_plugins.accuracy import iou
from quality_plugins.errors import QualityError
from quality_plugins.masks.majority import Majority
from quality_plugins.masks.pooled import Pooled
from quality_plugins.masks.protocol import MaskTile


@pytest.fixture
def gold(town, draw):
    def tiles(count=6, classes=2, **kinds):
        truths = [town(classes) for _ in range(count)]
        return [MaskTile(draw(truth, **kinds), truth) for truth in truths]

    return tiles


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("bad", ["blank", "paint_all", "random"])
def test_one_who_is_good_on_gold_outvotes_two_who_are_bad(town, draw, gold, bad, classes):
    team = {"ann": "careful", "bob": bad, "cat": bad}
    snapshot = Pooled().fit(gold(15, classes, **team), classes)
    tile = MaskTile(draw(town(classes), **team))
    assert iou(Pooled().merge(tile, classes, snapshot).mask, tile.answers["ann"]) > 0.95


def test_copiers_do_not_outvote_someone_better_on_gold_however_often_they_agree(town, draw, gold):
    def copied():
        answers = draw(town(), ann="careful", bob="careless")
        return MaskTile(answers | {"cat": answers["bob"].copy()})

    history = gold(ann="careful", bob="careless", cat="careless") + [copied() for _ in range(40)]
    tile = copied()
    merged = Pooled().merge(tile, 2, Pooled().fit(history, 2))
    np.testing.assert_array_equal(merged.mask, tile.answers["ann"])
    np.testing.assert_array_equal(Majority().merge(tile, 2).mask, tile.answers["bob"])


def test_one_drawing_submitted_three_times_is_one_vote(town, draw, gold):
    snapshot = Pooled().fit(gold(a="careful", b="careful"), 2)
    answers = draw(town(), a="careful", b="careful", c="careless")
    once = Pooled(tile_weight=0).merge(MaskTile(answers), 2, snapshot)
    repeated = answers | {"c2": answers["c"], "c3": answers["c"]}
    thrice = Pooled(tile_weight=0).merge(MaskTile(repeated), 2, snapshot)
    np.testing.assert_array_equal(thrice.mask, once.mask)


def test_one_correction_beats_any_number_who_accept_the_prelabel(town):
    truth, prelabel = town(), town()
    answers = dict.fromkeys("abcd", prelabel) | {"e": truth}
    shown = MaskTile(answers, prelabels=dict.fromkeys(answers, prelabel))
    np.testing.assert_array_equal(Pooled().merge(shown, 2).mask, truth)
    np.testing.assert_array_equal(Pooled().merge(MaskTile(answers), 2).mask, prelabel)


def test_blank_answers_on_a_blank_prelabel_are_separate_votes(town):
    blank = np.zeros_like(town())
    tile = MaskTile({"a": blank, "b": blank, "c": town()}, prelabels=dict.fromkeys("abc", blank))
    assert not Pooled().merge(tile, 2).mask.any()


def test_without_gold_a_record_is_earned_by_agreement(town, draw):
    team = dict.fromkeys("abc", "careful") | {"z": "random"}
    snapshot = Pooled().fit((MaskTile(draw(town(), **team)) for _ in range(20)), 2)
    tile = MaskTile(draw(town(), a="careful", z="random"))
    np.testing.assert_array_equal(Pooled().merge(tile, 2, snapshot).mask, tile.answers["a"])


def test_a_newcomer_ranks_between_the_best_and_the_worst_of_the_crowd(town, draw, gold):
    snapshot = Pooled().fit(gold(12, good="expert", poor="random"), 2)
    one, other = town(), town()
    for answers in {"good": one, "new": other}, {"new": one, "poor": other}:
        np.testing.assert_array_equal(Pooled().merge(MaskTile(answers), 2, snapshot).mask, one)


def test_gold_corrects_a_bias_that_the_whole_crowd_shares(town, draw):
    def generous(truth):
        grown = ndimage.binary_dilation(truth, iterations=2)
        return draw(grown, **dict.fromkeys("abcdefg", "careful"))

    snapshot = Pooled().fit([MaskTile(generous(t), t) for t in [town() for _ in range(6)]], 2)
    assert snapshot["threshold"] > 0.6
    tile = MaskTile(generous(truth := town()))
    unaided = iou(Pooled().merge(tile, 2).mask, truth)
    assert iou(Pooled().merge(tile, 2, snapshot).mask, truth) > unaided + 0.03


def test_fitting_does_not_keep_the_masks(town, draw):
    alive = []

    def stream():
        for _ in range(6):
            answers = draw(town(), a="careful")
            alive.append(weakref.ref(answers["a"]))
            assert sum(mask() is not None for mask in alive) <= 2
            yield MaskTile(answers)

    Pooled().fit(stream(), 2)
    assert len(alive) == 6


def test_a_snapshot_of_another_legend_is_refused(town):
    with pytest.raises(QualityError, match="fitted on 3 classes, not 2"):
        Pooled().merge(MaskTile({"a": town()}), 2, Pooled().fit([], 3))
