"""What every choice aggregator must do, whether it is built in or installed by someone else."""

import json
import random
from collections import UserDict

import numpy as np
import pytest

from quality_plugins import registry
from quality_plugins.choices.protocol import ChoiceAggregator
from quality_plugins.choices.votes import Votes
from quality_plugins.errors import QualityError

PLUGIN = """
from quality_plugins.choices.protocol import ChoiceAggregator

class Smoothed(ChoiceAggregator):
    def support(self, votes, snapshot):
        return (votes.tally() + 1) / (votes.sizes[:, None] + votes.classes)
"""
SKILLS = {"ana": 0.9, "ben": 0.8, "cy": 0.7, "di": 0.1}


@pytest.fixture(params=[*registry.names(registry.CHOICES), "third-party"])
def method(request, tmp_path, monkeypatch):
    (tmp_path / "smoothed_plugin.py").write_text(PLUGIN)
    package = tmp_path / "smoothed_plugin-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: smoothed-plugin\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        f"[{registry.CHOICES}]\nthird-party = smoothed_plugin:Smoothed\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    return registry.load(registry.CHOICES, request.param)


def merged(method, votes):
    return method.merge(votes, method.fit(votes))


def first(truth, count):
    return dict(enumerate(truth[:count].tolist()))


def test_unknown_method_lists_the_known_ones():
    with pytest.raises(QualityError, match=r"'best'.*credibility, dawid-skene, majority"):
        registry.load(registry.CHOICES, "best")


@pytest.mark.parametrize("gold", [0, 30])
def test_recovers_the_truth_and_each_error_rate(method, table, simulate, gold):
    rows, truth = simulate(SKILLS)
    votes = table(rows, 3, first(truth, gold))
    result = merged(method, votes)

    assert isinstance(method, ChoiceAggregator)
    assert np.mean(result.labels == truth) > 0.9
    assert method.support(votes, method.fit(votes)).sum(axis=1) == pytest.approx(1)
    right = result.labels == truth
    assert result.confidence[right].mean() > result.confidence[~right].mean()
    expected = {name: (1 - skill) * 2 / 3 for name, skill in SKILLS.items()}
    assert result.error_rates == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("gold", [0, 10])
def test_row_order_changes_nothing_even_with_many_ties(method, table, simulate, gold):
    rows, truth = simulate({"ana": 0.3, "ben": 0.3})
    before = merged(method, table(rows, 3, first(truth, gold)))
    random.Random(0).shuffle(rows)
    after = merged(method, table(rows, 3, first(truth, gold)))

    assert after.labels.tolist() == before.labels.tolist()
    assert after.confidence.tolist() == before.confidence.tolist()


def test_three_submissions_by_one_person_count_once(method, table, simulate):
    rows, _ = simulate({"ana": 0.8, "ben": 0.8, "cy": 0.8}, classes=2)
    rows += [(999, "ana", 1), (999, "ben", 1), (999, "cy", 0)]
    once = merged(method, table(rows))
    thrice = merged(method, table([*rows, (999, "cy", 0), (999, "cy", 0)]))

    assert thrice.labels[-1] == 1
    assert thrice.confidence.tolist() == once.confidence.tolist()


def test_someone_who_met_no_gold_still_counts(method, table, simulate):
    rows, truth = simulate(SKILLS)
    rows += [(998, "new", 2), (999, "new", 2), (999, "newer", 2), (999, "di", 0)]
    assert merged(method, table(rows, 3, first(truth, 60))).labels[-2:].tolist() == [2, 2]


@pytest.mark.parametrize("team", [["ana"], ["ana", "ben"]])
@pytest.mark.parametrize("labels", [[1], [0, 0], [2, 2], [0] * 200 + [1, 2]])
def test_undisputed_answers_stand_however_rare(method, table, team, labels):
    rows = [(task, name, label) for task, label in enumerate(labels) for name in team]
    result = merged(method, table(rows, 3))

    assert result.labels.tolist() == labels
    assert result.error_rates == dict.fromkeys(team, 0)
    assert ((result.confidence > 1 / 3) & (result.confidence <= 1)).all()


def test_no_answers_give_no_labels(method, table):
    result = merged(method, table([]))
    assert (result.labels.size, result.confidence.size, result.error_rates) == (0, 0, {})
    with pytest.raises(QualityError, match="no answers"):
        method.merge_one({}, 2, {})


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.uint64])
def test_any_integer_type_gives_the_same_labels(method, dtype):
    labels = np.array([1, 1, 0, 0, 0, 1] * 100, dtype)
    votes = Votes.of(np.arange(200, dtype=np.uint8).repeat(3), ["a", "b", "c"] * 200, labels, 2)
    assert merged(method, votes).labels.tolist() == [1, 0] * 100


def test_one_task_against_a_stored_snapshot_equals_the_batch(method, table, simulate):
    rows, truth = simulate(SKILLS, tasks=40)
    votes = table(rows, 3, first(truth, 10))
    snapshot = json.loads(json.dumps(method.fit(votes), allow_nan=False))
    batch = merged(method, votes)

    for task in range(40):
        answers = {name: label for number, name, label in rows if number == task}
        one = method.merge_one(answers, 3, snapshot)
        assert (one.label, one.votes) == (batch.labels[task], 4)
        assert one.confidence == pytest.approx(batch.confidence[task])


def test_strangers_are_merged_with_or_without_a_snapshot(method, table, simulate):
    rows, truth = simulate(SKILLS)
    for snapshot in ({}, method.fit(table(rows, 3, first(truth, 30)))):
        assert method.merge_one({"x": 2, "y": 2, "z": 0}, 3, snapshot).label == 2


def test_merging_one_task_never_scans_the_snapshot(method, table, simulate):
    class LookupOnly(UserDict):
        def __iter__(self):
            raise AssertionError("the time would grow with the size of the crowd")

    rows, truth = simulate(SKILLS)
    snapshot = method.fit(table(rows, 3, first(truth, 30)))
    guarded = {key: LookupOnly(v) if isinstance(v, dict) else v for key, v in snapshot.items()}
    assert method.merge_one({"ana": 1}, 3, guarded) == method.merge_one({"ana": 1}, 3, snapshot)
