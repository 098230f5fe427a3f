"""What a selection strategy is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ml_backend.prediction import Prediction


@dataclass(frozen=True)
class Candidate:
    """Before the first model, these are the tile's change score and its histograms."""

    difficulty: float
    signature: NDArray[np.floating] = field(default_factory=lambda: np.zeros(0, np.float32))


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

    def cold_order(self, candidates: Sequence[Candidate], rng: np.random.Generator) -> list[int]:
        """The same, before a model has seen them."""
        return self.order(candidates, rng)

    def priorities(
        self, candidates: Sequence[Candidate], rng: np.random.Generator, *, cold: bool = False
    ) -> list[float]:
        """Each candidate's place in `order`, from 1 down towards 0, so that two orders can mix."""
        places = np.argsort((self.cold_order if cold else self.order)(candidates, rng)).tolist()
        return [1 - place / len(places) for place in places]
