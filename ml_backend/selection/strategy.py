"""What a selection strategy is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ml_backend.prediction import Floats, Prediction


@dataclass(frozen=True)
class Candidate:
    """Before the first model, difficulty is how much the dates differ, with no signature."""

    difficulty: float
    signature: Floats = field(default_factory=lambda: np.zeros(0, np.float32))


class Strategy(ABC):
    committee: tuple[str, ...] = ()
    """Networks to train beside the model, whose predictions `difficulty` gets in place of its."""

    @abstractmethod
    def difficulty(self, predictions: Sequence[Prediction]) -> float:
        """How hard one tile is. The hardest go to the best annotators."""

    def order(self, candidates: Sequence[Candidate], rng: np.random.Generator) -> list[int]:
        """Every candidate's index, the most useful first. By default that is the hardest."""
        shuffled = rng.permutation(len(candidates)).tolist()
        return sorted(shuffled, key=lambda index: -candidates[index].difficulty)

    def priorities(self, candidates: Sequence[Candidate], rng: np.random.Generator) -> list[float]:
        """Each candidate's place in `order`, from 1 down towards 0, so that two orders can mix."""
        places = np.argsort(self.order(candidates, rng)).tolist()
        return [1 - place / len(places) for place in places]
