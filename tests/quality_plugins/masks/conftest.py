import numpy as np
import pytest

from terraloop.simulation.annotators import PROFILES


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def town(rng):
    """Makes a new truth on each call: a few generated houses."""

    def build(classes=2):
        truth = np.zeros((96, 128), dtype=np.uint8)
        for top, left in rng.integers(0, (72, 104), size=(5, 2)):
            truth[top : top + 20, left : left + 22] = rng.integers(1, classes)
        return truth

    return build


@pytest.fixture
def draw(rng):
    """Makes simulated answers by name: `draw(truth, ann="careful", bob="blank")`."""

    def answers(truth, **kinds):
        return {name: PROFILES[kind].draw(truth, None, rng) for name, kind in kinds.items()}

    return answers
