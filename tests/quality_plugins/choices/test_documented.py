"""The examples and the headline figures of docs/choice-statistics.md."""

import re
from pathlib import Path

import numpy as np
import pytest

from quality_plugins import registry
from quality_plugins.choices import DEFAULT
from quality_plugins.choices.stopping import StoppingRule

PAGE = Path(__file__).parents[3] / "docs" / "choice-statistics.md"


@pytest.fixture(scope="module")
def sets(real_data):
    pytest.importorskip("pandas")
    from benchmarks.choice_data import FAMILIES, read_set

    return {name: read_set(real_data, name) for name in FAMILIES}


def test_the_examples_pass_their_own_assertions():
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert len(examples) == 2
    for example in examples:
        exec(example, {})


@pytest.mark.parametrize(("share", "floor"), [(0, 0.82), (0.1, 0.83)])
def test_accuracy_on_real_answers(sets, share, floor):
    method, accuracies = registry.load(registry.CHOICES, DEFAULT), []
    for data in sets.values():
        gold = data.draw_gold(share, seed=0)
        votes = data.votes(gold)
        right = method.merge(votes, method.fit(votes)).labels == data.truth
        accuracies.append(right[data.scored(gold)].mean())
    assert np.mean(accuracies) >= floor


def test_stopping_early_keeps_up_with_a_majority_of_five(sets):
    from benchmarks.early_stopping import SETS, replay, summary

    runs = {name: [replay(sets[name], StoppingRule(), seed) for seed in range(3)] for name in SETS}
    mean = summary(runs).mean()
    assert mean["accuracy"] > mean["majority of 5"] - 0.005  # three orders are noisier than ten
    assert mean["answers"] < 0.6
    assert mean["calibration error"] < 0.07
