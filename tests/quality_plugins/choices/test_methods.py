import numpy as np
import pytest

from quality_plugins.choices.credibility import Credibility
from quality_plugins.choices.dawid_skene import DawidSkene
from quality_plugins.choices.majority import Majority
from quality_plugins.choices.protocol import MergedChoice
from quality_plugins.errors import QualityError


def labels(method, votes):
    return method.merge(votes, method.fit(votes)).labels


def test_majority_gives_the_winners_share_and_ties_go_to_the_lowest_class():
    assert Majority().merge_one({"a": 2, "b": 2, "c": 2, "d": 0}, 3, {}) == MergedChoice(2, 0.75, 4)
    assert Majority().merge_one({"a": 2, "b": 1}, 3, {}) == MergedChoice(1, 0.5, 2)


def test_credibility_weighs_by_kappa_and_leaves_out_those_below_chance(table):
    gold = dict(enumerate([0, 0, 1, 1]))
    said = {"sure": [0, 0, 1, 1], "fair": [0, 0, 1, 0], "wrong": [1, 1, 0, 0]}
    rows = [(task, name, said[name][task]) for name in said for task in gold]
    snapshot = Credibility().fit(table(rows, gold=gold))

    def merge(**answers):
        merged = Credibility().merge_one(answers, 2, snapshot)
        return merged.label, merged.confidence

    assert merge(sure=1, fair=0, wrong=0) == (1, pytest.approx(1 / 1.5))
    assert merge(sure=1, stranger=0) == (1, pytest.approx(1 / 1.5))
    assert merge(wrong=1) == (1, 1)


@pytest.mark.parametrize("method", [Credibility(), DawidSkene()])
def test_gold_stops_two_who_copy_from_outvoting_a_third(method, table, simulate):
    rows, truth = simulate({"careful": 0.95, "careless": 0.3})
    rows += [(task, "copier", label) for task, name, label in rows if name == "careless"]
    votes = table(rows, 3, dict(enumerate(truth[:30].tolist())))

    assert np.mean(labels(Majority(), votes) == truth) < 0.6
    assert np.mean(labels(method, votes) == truth) > 0.9


def test_dawid_skene_reads_through_someone_who_swaps_two_classes(table, simulate):
    rows, truth = simulate({"ana": 0.6, "ben": 0.6, "cy": 0.6, "swapper": 1})
    rows = [(t, name, (1, 0, 2)[said] if name == "swapper" else said) for t, name, said in rows]
    votes = table(rows, 3)

    assert np.mean(labels(Majority(), votes) == truth) < 0.8
    assert np.mean(labels(DawidSkene(), votes) == truth) > 0.95


@pytest.mark.filterwarnings("ignore:The .* keyword")
def test_without_priors_dawid_skene_gives_crowd_kits_labels(table, simulate):
    crowdkit = pytest.importorskip("crowdkit.aggregation")
    pandas = pytest.importorskip("pandas")
    rows, _ = simulate({"ana": 0.7, "ben": 0.6, "cy": 0.5, "di": 0.4, "ed": 0.2})
    answers = pandas.DataFrame(rows, columns=["task", "worker", "label"])
    theirs = crowdkit.DawidSkene(n_iter=9, tol=-np.inf).fit_predict(answers).sort_index()

    ours = labels(DawidSkene(iterations=9, shrinkage=1e-9, anchor=0), table(rows, 3))
    assert ours.tolist() == theirs.tolist()


def test_gold_lowers_the_confidence_of_a_crowd_that_errs_together(table, simulate):
    rows, believed = simulate(dict.fromkeys("abcde", 0.9), classes=2)
    truth = np.where(np.arange(300) % 4 == 0, 1 - believed, believed)

    def confidence(gold):
        votes = table(rows, 2, dict(enumerate(truth[:gold].tolist())))
        return DawidSkene().merge(votes, DawidSkene().fit(votes)).confidence[100:].mean()

    assert confidence(0) > 0.95
    assert confidence(100) == pytest.approx(0.75, abs=0.05)


def test_a_snapshot_of_another_question_is_refused(table):
    with pytest.raises(QualityError, match="of 2 classes and the votes of 3"):
        DawidSkene().merge_one({"ana": 2}, 3, DawidSkene().fit(table([(1, "ana", 0)])))


def test_too_many_classes_point_to_another_method(table):
    with pytest.raises(QualityError, match="Use the majority"):
        DawidSkene().fit(table([(1, "ana", 0)], classes=5000))
