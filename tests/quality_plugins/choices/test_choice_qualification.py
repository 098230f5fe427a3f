import numpy as np
import pytest

from quality_plugins.choices.qualification import choice_verdict, score_choices
from quality_plugins.qualification import Standing

SHARES = [0.7, 0.2, 0.1]


def answers(rng, knows, guess, count=60):
    """Of someone who knows that share of the answers, and otherwise guesses with these chances."""
    truths = rng.choice(3, count, p=SHARES)
    said = np.where(rng.random(count) < knows, truths, rng.choice(3, count, p=guess))
    return [
        np.outer(np.eye(3)[truth], np.eye(3)[label])
        for truth, label in zip(truths, said, strict=True)
    ]


def share_paused(rng, *person):
    return np.mean(
        [choice_verdict(answers(rng, *person)) == Standing.BELOW_BAR for _ in range(100)]
    )


@pytest.mark.parametrize("guess", [[1, 0, 0], [1 / 3] * 3])
def test_those_who_do_not_look_are_mostly_paused_and_honest_people_are_not(rng, guess):
    assert share_paused(rng, 0, guess) > 0.5
    assert share_paused(rng, 0.6, guess) <= 0.02


def test_always_giving_the_commonest_class_is_accurate_but_proves_nothing(rng):
    same = answers(rng, 0, [1, 0, 0])
    score = score_choices(same)
    assert score.accuracy_low < 0.7 < score.accuracy_high
    assert (score.kappa, choice_verdict(same) == Standing.PROVEN) == (0, False)
    assert choice_verdict(answers(rng, 0.9, SHARES)) == Standing.PROVEN
