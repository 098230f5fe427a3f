import numpy as np
import pytest

from benchmarks.area_coverage import WORLDS, coverage
from quality_plugins.area import allocate, estimate
from quality_plugins.errors import QualityError

COUNTS = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]
HECTARES = 0.09 * np.array([200_000, 150_000, 3_200_000, 6_450_000])


def test_olofssons_example():
    found = estimate(COUNTS, HECTARES)
    areas = [(round(each.area.value), round(each.area.margin)) for each in found.classes]
    assert areas == [(21_158, 6_158), (11_686, 3_756), (285_770, 15_510), (581_386, 16_282)]
    overall = found.overall_accuracy
    assert (overall.value, overall.margin) == pytest.approx((0.9465, 0.0185), abs=5e-5)
    assert found.classes[0].users_accuracy.value == pytest.approx(66 / 75)
    assert found.classes[0].producers_accuracy.value == pytest.approx(
        18_000 * 66 / 75 / 21_158, 1e-4
    )


@pytest.mark.parametrize("world", WORLDS)
def test_intervals_hold_the_truth_about_95_times_in_100(world):
    for kind, (held, _) in coverage(*WORLDS[world], draws=500).items():
        assert 0.92 < held < 0.985, kind


def test_a_sample_without_errors_does_not_claim_certainty():
    change = estimate([[100, 0], [0, 50]], [99, 1]).classes[1]
    assert (change.area.margin, change.area.high > 3) == (0, True)
    assert change.producers_accuracy.low < 0.4 < change.producers_accuracy.high == 1


def test_a_class_that_the_map_lacks_still_has_an_area():
    change = estimate([[90, 10], [0, 0]], [50, 0]).classes[1]
    assert (change.area.value, change.users_accuracy, change.producers_accuracy.value) == (
        5,
        None,
        0,
    )


def test_rare_strata_get_their_share_of_the_points_and_empty_ones_none():
    assert allocate([9990, 0, 10], 400) == [300, 0, 100]


@pytest.mark.parametrize(
    ("counts", "areas", "cause"),
    [
        ([[5, 0], [0, 1]], [1, 1], "fewer than 2"),
        ([[5, 0]], [1, 1], "a row"),
        ([[5, 0]], [np.nan], "missing"),
    ],
)
def test_what_cannot_be_estimated_is_refused(counts, areas, cause):
    with pytest.raises(QualityError, match=cause):
        estimate(counts, areas)
