import pytest
from hypothesis import given
from hypothesis import strategies as st

from quality_plugins.choices.votes import UNKNOWN, Votes
from quality_plugins.errors import QualityError


@pytest.mark.parametrize(
    ("answers", "vote"), [([1, 1, 0], 1), ([0, 1], 1), ([1, 0], 0), ([1, 1, 0, 0, 2], 0)]
)
def test_repeats_become_the_commonest_answer_or_else_the_last(table, answers, vote):
    assert table([("t", "ana", label) for label in answers], 3).label.tolist() == [vote]


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.integers(0, 2))))
def test_matches_counting_by_hand(rows):
    votes = Votes.of(*([row[column] for row in rows] for column in range(3)), 3)
    history = {}
    for task, name, label in rows:
        history.setdefault((task, name), []).append(label)

    assert [
        (votes.tasks[task], votes.annotators[person], label)
        for task, person, label in zip(votes.task, votes.annotator, votes.label, strict=True)
    ] == [(*pair, max(reversed(said), key=said.count)) for pair, said in sorted(history.items())]
    assert len(votes.repeats) == len(rows) - len(history)


def test_gold_that_nobody_answered_is_left_out(table):
    votes = table([("a", "ana", 0), ("b", "ana", 0)], gold={"b": 1, "z": 0})
    assert votes.truth.tolist() == [UNKNOWN, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1], ["a"], [2], 2), "labels hold 2: use 0 to 1"),
        (([1], ["a"], [-1], 2), "labels hold -1"),
        (([1], ["a"], ["yes"], 2), "give a list of class indices"),
        (([1], ["a"], [0], 2, {1: 5}), "gold labels hold 5"),
        (([1], ["a"], [0], 1), "needs at least 2"),
        (([1, 2], ["a"], [0], 2), "2 tasks, 1 annotators"),
        (([1, 2], ["a", None], [0, 0], 2), "annotators are of mixed types"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(QualityError, match=message):
        Votes.of(*arguments)
