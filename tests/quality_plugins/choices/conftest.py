import numpy as np
import pytest

from quality_plugins.choices.votes import Votes


@pytest.fixture
def table():
    """Votes from rows of (task, annotator, label)."""

    def build(rows, classes=2, gold=None):
        tasks, annotators, labels = ([row[column] for row in rows] for column in range(3))
        return Votes.of(tasks, annotators, labels, classes, gold)

    return build


@pytest.fixture
def simulate():
    """Rows and truth from simulated people, who each know the given share and guess the rest."""

    def run(skills, tasks=300, classes=3, seed=0):
        random = np.random.default_rng(seed)
        truth = random.integers(classes, size=tasks)
        rows = []
        for name, skill in skills.items():
            guesses = random.integers(classes, size=tasks)
            said = np.where(random.random(tasks) < skill, truth, guesses)
            rows += [(task, name, int(label)) for task, label in enumerate(said)]
        return rows, truth

    return run
