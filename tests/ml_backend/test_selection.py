import math

import numpy as np
import pytest

from ml_backend.prediction import Prediction
from ml_backend.selection import GROUP, diverse, strategy_named
from ml_backend.selection.strategy import Candidate
from quality_plugins import registry
from quality_plugins.errors import QualityError
from tests.support.lessons import samples

EVERY = pytest.mark.parametrize("name", registry.names(GROUP))


def saying(*change):
    change = np.float32([change])
    return Prediction(np.stack([1 - change, change]), np.ones(change.shape, bool))


@EVERY
@pytest.mark.parametrize("count", [0, 1, 2, 40])
@pytest.mark.parametrize("features", [0, 3])
def test_every_tile_gets_one_place_even_when_all_are_alike(name, count, features, rng):
    for scale in (0, 1):
        pool = [Candidate(scale * rng.random(), scale * rng.random(features)) for _ in range(count)]
        assert sorted(strategy_named(name).order(pool, rng)) == list(range(count))


@EVERY
def test_doubt_is_harder_than_certainty(name):
    strategy = strategy_named(name)
    sure = strategy.difficulty([saying(0, 1)] * 5)
    assert sure == pytest.approx(0, abs=1e-6)
    assert strategy.difficulty([saying(0.49, 0.51), saying(0.51, 0.49)] * 2) > 0.4


@pytest.mark.parametrize("name", sorted(set(registry.names(GROUP)) - {"random"}))
def test_the_hardest_comes_first(name, rng):
    pool = [Candidate(difficulty) for difficulty in (0.1, 0.9, 0.5, 0.3)]
    assert strategy_named(name).priorities(pool, rng) == [0.25, 1, 0.75, 0.5]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("least-confidence", (0.48 + 0.11 + 0.47 + 0) / 4),
        ("undecided-pixels", 1 / 4),
        ("entropy", (0.99885 + 0.49992 + 0.99740 + 0) / 4),
    ],
)
def test_each_measure_has_its_published_value(name, expected):
    found = strategy_named(name).difficulty([saying(0.48, 0.11, 0.53, 1)])
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_committee_counts_votes_and_not_probabilities():
    votes = [saying(0.51, 0.51)] * 2 + [saying(0.49, 0.99)] * 3
    two_to_three = -(0.4 * math.log2(0.4) + 0.6 * math.log2(0.6))
    assert strategy_named("committee").difficulty(votes) == pytest.approx(two_to_three / 2)


def test_random_order_ignores_difficulty(rng):
    order = strategy_named("random").order([Candidate(n) for n in range(400)], rng)
    assert abs(np.corrcoef(order, range(400))[0, 1]) < 0.15


def test_the_default_passes_over_near_duplicates(rng):
    twins = [Candidate(1, np.float32([9, 0, 0]) + rng.random(3)) for _ in range(10)]
    others = [Candidate(0.7, np.float32(looks)) for looks in ([0, 9, 0], [0, 0, 9])]
    assert {10, 11} < set(strategy_named("diverse").order(twins + others, rng)[:3])
    assert max(strategy_named("entropy").order(twins + others, rng)[:10]) < 10


def test_the_default_keeps_a_random_share(rng):
    first = strategy_named("diverse").order([Candidate(-n + 5000) for n in range(5000)], rng)[:240]
    assert sum(index > 240 for index in first) == pytest.approx(240 / diverse.RANDOM_EVERY, abs=3)


def test_a_real_model_gives_like_tiles_like_signatures(model):
    empty, changed = (samples(5, 9)[first::3] for first in (0, 1))
    looks = np.array([p.signature for p in model.predict(s.pixels for s in empty + changed)])
    distances = np.linalg.norm(looks[:, None] - looks, axis=-1)
    alike = distances[:3, :3].sum() / 6, distances[3:, 3:].sum() / 6
    assert max(alike) < distances[:3, 3:].mean()


def test_an_unknown_strategy_is_refused_with_the_choices():
    with pytest.raises(QualityError, match="committee, diverse, entropy"):
        strategy_named("smart")
