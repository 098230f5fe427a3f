"""How often the 95% intervals of `quality_plugins.area` hold the truth, in simulated samples."""

import numpy as np

from quality_plugins.area import allocate, estimate

POINTS, DRAWS = 400, 4000
# The strata's areas, the map's class in each, and the true shares of the classes in each.
WORLDS = {
    "Olofsson's example": (
        [200, 150, 3200, 6450],
        [0, 1, 2, 3],
        [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]],
    ),
    "2% change, a good map": ([96, 2, 2], [0, 0, 1], [[999, 1], [85, 15], [12, 88]]),
    "2% change, a poor map": ([92, 6, 2], [0, 0, 1], [[994, 6], [92, 8], [50, 50]]),
    "20% change": ([70, 10, 20], [0, 0, 1], [[97, 3], [75, 25], [20, 80]]),
}


def coverage(areas, mapped, shares, draws=DRAWS, seed=0):
    """For each kind of figure, the share of intervals that hold it, and of margins that do."""
    rng, shares = np.random.default_rng(seed), np.divide(shares, np.sum(shares, 1, keepdims=True))
    truth = _figures(estimate(1e9 * shares, areas, mapped))
    held = {kind: [] for kind in truth}
    for _ in range(draws):
        counts = rng.multinomial(allocate(areas, POINTS), shares)
        for kind, figures in _figures(estimate(counts, areas, mapped)).items():
            held[kind] += [
                (f.low <= true.value <= f.high, abs(f.value - true.value) <= f.margin)
                for f, true in zip(figures, truth[kind], strict=True)
                if f
            ]
    return {kind: np.mean(pairs, axis=0) for kind, pairs in held.items()}


def _figures(found):
    kinds = ("area", "users_accuracy", "producers_accuracy")
    by_class = {kind: [getattr(each, kind) for each in found.classes] for kind in kinds}
    return by_class | {"overall_accuracy": [found.overall_accuracy]}


if __name__ == "__main__":
    print("The share that the interval holds, and in brackets the share that the margin holds.")
    for name, world in WORLDS.items():
        cells = (f"{kind} {a:.3f} ({b:.3f})" for kind, (a, b) in coverage(*world).items())
        print(f"{name:24}", *cells, sep="   ")
