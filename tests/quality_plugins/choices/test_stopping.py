import pytest

from quality_plugins.choices.dawid_skene import DawidSkene
from quality_plugins.choices.protocol import MergedChoice
from quality_plugins.choices.stopping import StoppingRule
from quality_plugins.errors import QualityError


@pytest.mark.parametrize(
    ("confidence", "votes", "settled"),
    [(1.0, 1, False), (0.9, 2, True), (0.89, 2, False), (0.5, 4, False), (0.5, 5, True)],
)
def test_stops_when_sure_or_at_the_cap(confidence, votes, settled):
    rule = StoppingRule(0.9, least=2, most=5)
    assert rule.is_settled(MergedChoice(0, confidence, votes)) is settled


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_one_answer_settles_nothing_before_anything_is_known(classes):
    assert not StoppingRule().is_settled(DawidSkene().merge_one({"ana": 1}, classes, {}))


def test_proven_people_settle_a_task_sooner(table, simulate):
    rows, truth = simulate({"good": 0.95, "also good": 0.95, "poor": 0.2})
    snapshot = DawidSkene().fit(table(rows, 3, dict(enumerate(truth[:30].tolist()))))

    def settled(answers):
        return StoppingRule().is_settled(DawidSkene().merge_one(answers, 3, snapshot))

    assert settled({"good": 1})
    assert not settled({"poor": 1})
    assert not settled({"good": 1, "also good": 2})


@pytest.mark.parametrize("settings", [{"confidence": 90}, {"least": 0}, {"least": 3, "most": 2}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(QualityError, match=next(iter(settings))):
        StoppingRule(**settings)
