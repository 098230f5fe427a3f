import numpy as np
import pytest

from benchmarks.mask_data import levir_masks
from benchmarks.mask_teams import BAD, MODELS, career, gold_answers, split_gold
from quality_plugins.errors import QualityError
from quality_plugins.qualification import Bar, Standing, verdict
from terraloop.simulation.annotators import PROFILES


def scored(found, missed, invented):
    return np.array([[65536 - found - missed - invented, invented], [missed, found]])


GOOD, ROUGH = scored(800, 100, 100), scored(300, 400, 300)
MISSED, EMPTY = scored(0, 900, 0), scored(0, 0, 0)


def test_good_work_on_change_proves_a_person_and_empty_tiles_do_not():
    assert verdict([]) == verdict([GOOD] * 2) == verdict([EMPTY] * 50) == Standing.UNPROVEN
    assert verdict([GOOD] * 4) == Standing.PROVEN


@pytest.mark.parametrize(
    "answers",
    [
        pytest.param([MISSED, EMPTY] * 4, id="blank"),
        pytest.param([scored(20000, 0, 45536)] * 5, id="paint-all, where much has changed"),
        pytest.param([scored(50, 850, 4000), scored(0, 0, 4000)] * 3, id="random"),
        pytest.param([MISSED, scored(0, 900, 500), EMPTY] * 5, id="blank and random by turns"),
    ],
)
def test_not_doing_the_work_is_below_the_bar(answers):
    assert verdict(answers) == Standing.BELOW_BAR


def test_rough_work_with_many_misses_passes_unless_the_bar_is_raised():
    answers = [MISSED, ROUGH, EMPTY, ROUGH, scored(0, 0, 300)] * 10
    assert verdict(answers) == Standing.PROVEN
    assert verdict(answers, Bar(iou=0.5)) == Standing.BELOW_BAR


def test_accepting_a_prelabel_earns_nothing_even_when_it_is_right():
    answers = [GOOD, MISSED] * 3
    assert verdict(answers) == Standing.UNPROVEN
    assert verdict(answers, prelabels=[GOOD, None] * 3) == Standing.BELOW_BAR


def test_only_improving_a_prelabel_earns_credit():
    assert verdict([GOOD] * 9, prelabels=[scored(799, 101, 100)] * 9) == Standing.UNPROVEN
    assert verdict([GOOD] * 9, prelabels=[ROUGH] * 9) == Standing.PROVEN


def test_someone_who_stops_trying_is_noticed_whatever_their_past():
    assert verdict([GOOD] * 40 + [MISSED] * 3) == Standing.UNPROVEN
    assert verdict([GOOD] * 40 + [MISSED] * 10) == Standing.BELOW_BAR


def test_late_answers_do_not_lift_a_pause():
    assert verdict([MISSED] * 4 + [GOOD] * 20) == Standing.BELOW_BAR


def test_tiles_of_one_class_or_of_nodata_count_against_nobody():
    assert verdict([scored(65000, 536, 0), np.zeros((2, 2))] * 20) == Standing.UNPROVEN


def test_the_published_bar_on_k_can_be_chosen():
    answers = [scored(20000, 3000, 3000)] * 7
    assert verdict(answers) == Standing.PROVEN
    assert verdict(answers, Bar(k=0.35)) == Standing.BELOW_BAR


def test_bad_arguments_are_named():
    with pytest.raises(QualityError, match="2 gold answers but 1 pre-labels"):
        verdict([GOOD, GOOD], prelabels=[None])
    with pytest.raises(QualityError, match="IoU is 50"):
        Bar(iou=50)


@pytest.mark.usefixtures("real_data")
def test_on_levir_the_simulated_bad_are_paused_within_ten_gold_tiles_and_the_careful_never():
    rng, masks = np.random.default_rng(0), levir_masks("val", "test")

    def paused(kind, tasks):
        answers = gold_answers(PROFILES[kind], split_gold(masks, rng)[0], MODELS["strong"], rng)
        return career(answers, tasks)[0] == Standing.BELOW_BAR

    assert np.mean([paused(kind, tasks=30) for kind in BAD * 15]) >= 0.95
    assert not any(paused("careful", tasks=500) for _ in range(6))
