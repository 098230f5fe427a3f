import pytest

from quality_plugins.choices.agreement import Agreement, with_gold, with_others, with_self


def test_gold_agreement_is_cohens_kappa(table):
    pairs = [(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15
    rows = [(task, "ana", said) for task, (said, _) in enumerate(pairs)] + [(99, "ben", 0)]
    gold = {task: true for task, (_, true) in enumerate(pairs)}

    assert with_gold(table(rows, gold=gold)) == {
        "ana": Agreement(50, 35, pytest.approx(0.4)),
        "ben": Agreement(0, 0, None),
    }


def test_always_giving_the_common_answer_scores_zero(table):
    gold = dict(enumerate([0] * 19 + [1]))
    votes = table([(task, "ana", 0) for task in gold], gold=gold)
    assert with_gold(votes)["ana"] == Agreement(20, 19, 0)


def test_own_vote_never_makes_the_others_majority(table):
    said = {"split": (0, 0, 1), "all 0": (0, 0, 0), "all 1": (1, 1, 1)}
    rows = [(task, name, said[task][i]) for task in said for i, name in enumerate("abc")]
    agreement = with_others(table([*rows, ("alone", "a", 1)]))

    assert agreement["a"] == Agreement(2, 2, 1)
    assert agreement["c"] == Agreement(3, 2, pytest.approx(0.4))


def test_repeats_are_compared_with_the_previous_answer(table):
    rows = [(1, "ana", 0), (1, "ben", 1), (2, "ana", 1), (1, "ana", 1), (2, "ana", 1)]
    agreement = with_self(table([*rows, (1, "ana", 1), (3, "ana", 0), (3, "ana", 0)]))
    assert agreement == {"ana": Agreement(4, 3, 0.5), "ben": Agreement(0, 0, None)}
