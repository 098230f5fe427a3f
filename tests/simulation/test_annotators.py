import numpy as np
import pytest

from benchmarks.mask_data import levir_masks
from benchmarks.mask_teams import pooled_iou
from quality_plugins.values import NODATA
from terraloop.simulation.annotators import PROFILES

HOUSES = np.tile(np.pad(np.ones((24, 24), dtype=np.uint8), 20), (2, 3))


def drawings(kind, truth=HOUSES, prelabel=None, count=30):
    rng = np.random.default_rng(0)
    return [PROFILES[kind].draw(truth, prelabel, rng) for _ in range(count)]


@pytest.mark.parametrize("kind", PROFILES)
@pytest.mark.parametrize("shown", [False, True])
@pytest.mark.parametrize("truth", [HOUSES, HOUSES * 0, HOUSES * NODATA, HOUSES[:1, :3] + 1])
def test_a_drawing_is_a_new_binary_mask_fixed_by_the_seed(kind, truth, shown):
    prelabel = np.roll(truth, 5) if shown else None
    [first], [again] = (drawings(kind, truth, prelabel, count=1) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    assert (first.shape, first.dtype) == (truth.shape, np.uint8)
    assert first.max() <= 1
    assert first is not truth
    assert first is not prelabel


def test_the_profiles_rank_by_care():
    kinds = "expert", "careful", "careless", "random", "blank"
    scores = [pooled_iou(drawings(kind), [HOUSES] * 30) for kind in kinds]
    assert all(np.diff(scores) < 0)


def test_careful_people_overlook_some_of_a_prelabels_mistakes():
    false_house = np.s_[54:74, 54:74]
    prelabel = HOUSES.copy()
    prelabel[false_house] = 1
    kept = [drawing[false_house].all() for drawing in drawings("careful", HOUSES, prelabel, 100)]
    assert 0.1 < np.mean(kept) < 0.35


def test_submit_only_returns_the_canvas():
    np.testing.assert_array_equal(drawings("submit_only", HOUSES * 0, HOUSES)[0], HOUSES)
    assert not drawings("submit_only")[0].any()


def test_classes_are_kept():
    truth = HOUSES * np.repeat([1, 2, 3], 64).astype(np.uint8)
    assert np.mean(np.equal(drawings("expert", truth), truth)[:, truth > 0]) > 0.9


@pytest.mark.usefixtures("real_data")
def test_careful_people_are_as_noisy_as_real_ones_on_levir():
    rng, truths = np.random.default_rng(0), levir_masks("val", "test")
    answers = [PROFILES["careful"].draw(truth, None, rng) for truth in truths]
    assert pooled_iou(answers, truths) == pytest.approx(0.75, abs=0.04)
