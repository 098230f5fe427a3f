"""Each public call of `quality_plugins`, on a usual input and on ten times that.

The peers are in `mask_speed` and `choice_speed`. This is for finding what grows too fast.
"""

import time
import tracemalloc

import numpy as np

from quality_plugins import registry
from quality_plugins.accuracy import confusion
from quality_plugins.alpha import choice_alpha
from quality_plugins.area import estimate
from quality_plugins.choices import agreement as on_choices
from quality_plugins.choices.votes import Votes
from quality_plugins.masks import agreement as on_masks
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.qualification import verdict
from quality_plugins.scoring import score_on_gold
from quality_plugins.warning_signs import Habit, warning_signs


def masks(rng, times):
    """50 tiles of 256 pixels a side, by 5 people."""

    def drawn():
        mask, (top, left) = np.zeros((256, 256), np.uint8), rng.integers(40, 60, 2)
        mask[top : top + 99, left : left + 99] = 1
        return mask

    tiles = [MaskTile({str(n): drawn() for n in range(5)}) for _ in range(50 * times)]
    pairs = [(tile.answers["0"], tile.answers["1"]) for tile in tiles]
    counts = [confusion(*pair, 2) for pair in pairs]
    for name in registry.names(registry.MASKS):
        method = registry.load(registry.MASKS, name)

        def merge(method=method):
            snapshot = method.fit(tiles, 2)
            for tile in tiles:
                method.merge(tile, 2, snapshot)

        yield f"masks, `{name}`", merge
    yield "masks, `agreement`", lambda: on_masks.agreement(tiles)
    yield "`confusion`", lambda: [confusion(*pair, 2) for pair in pairs]
    yield "`score_on_gold`", lambda: score_on_gold(counts)
    yield "`verdict`", lambda: verdict(counts)


def choices(rng, times):
    """100,000 answers of 7 classes, five to a task, by 100 people."""
    count = 100_000 * times
    tasks, people = np.arange(count) // 5, rng.integers(100, size=count)
    labels = np.where(rng.random(count) < 0.7, tasks % 7, rng.integers(7, size=count))
    gold = {task: task % 7 for task in range(1000)}
    votes = Votes.of(tasks, people, labels, 7, gold)
    yield "`Votes.of`", lambda: Votes.of(tasks, people, labels, 7, gold)
    for name in registry.names(registry.CHOICES):
        method = registry.load(registry.CHOICES, name)
        yield f"choices, `{name}`", lambda method=method: method.merge(votes, method.fit(votes))
    yield "`with_others`", lambda: on_choices.with_others(votes)
    yield "`choice_alpha`", lambda: choice_alpha(votes)
    rows = zip(tasks[: count // 10].tolist(), people.tolist(), labels.tolist(), strict=False)
    habits = [Habit(str(t), str(p), seconds=1.0, choice=str(c)) for t, p, c in rows]
    yield "`warning_signs`, a tenth of them", lambda: warning_signs(habits)
    sample = rng.integers(1, 20 * times, (7, 7))
    yield "`estimate`, of area", lambda: estimate(sample, np.ones(7))


def cost(call):
    call()  # SciPy loads its parts on first use.
    began = time.perf_counter()
    call()
    seconds = time.perf_counter() - began
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{1000 * seconds:,.0f} ms, {peak / 2**20:.0f} MB"


if __name__ == "__main__":
    print("| Call | Usual | Ten times |\n| --- | --- | --- |")
    for group in (masks, choices):
        usual, large = (group(np.random.default_rng(0), times) for times in (1, 10))
        for (name, small_call), (_, large_call) in zip(usual, large, strict=True):
            print(f"| {name} | {cost(small_call)} | {cost(large_call)} |", flush=True)
