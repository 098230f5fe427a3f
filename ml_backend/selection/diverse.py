"""The default strategy: hard tiles that are unlike each other, and a few at random."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ml_backend.selection.clusters import Clusters
from ml_backend.selection.strategy import Candidate
from ml_backend.selection.uncertainty import Entropy

SHORTLIST = 1000  # Past these, the next ranking comes before their turn does.
RANDOM_EVERY = 12  # A model cannot doubt what it has never seen, so one tile in so many is a draw.
REPULSION = 0.5  # What a tile loses of its worth for being the twin of one that comes before it.


class Diverse(Entropy):
    def order(self, candidates: Sequence[Candidate], rng: np.random.Generator) -> list[int]:
        hardest = super().order(candidates, rng)
        shortlist = hardest[:SHORTLIST]
        spread = [shortlist[i] for i in _spread([candidates[index] for index in shortlist])]
        sources = iter(spread + hardest[SHORTLIST:]), iter(rng.permutation(hardest).tolist())
        order: dict[int, None] = {}
        while len(order) < len(candidates):
            order.setdefault(next(sources[(len(order) + 1) % RANDOM_EVERY == 0]))
        return list(order)

    def cold_order(self, candidates: Sequence[Candidate], rng: np.random.Generator) -> list[int]:
        """By turns the tile that has changed most, and one that is typical of a kind of change."""
        if not candidates:
            return []
        scores = [candidate.difficulty for candidate in candidates]
        typical = Clusters.of([c.signature for c in candidates], scores).typical_first().tolist()
        turns = zip(super().order(candidates, rng), typical, strict=True)
        return list(dict.fromkeys(chain.from_iterable(turns)))


def _spread(candidates: Sequence[Candidate]) -> list[int]:
    """Greedily the hardest, each marked down for its likeness to those already taken."""
    if not candidates:
        return []
    worth = np.array([candidate.difficulty for candidate in candidates], float)
    looks = np.array([candidate.signature for candidate in candidates], float)
    looks -= looks.mean(axis=0)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True).clip(1e-12)
    discounts = 1 - REPULSION * (looks @ looks.T).clip(0) ** 4
    order = []
    for _ in candidates:
        order.append(int(worth.argmax()))
        worth *= discounts[order[-1]]
        worth[order[-1]] = -np.inf
    return order
