"""Replays real answers under the stopping rule, beside a majority of five.

Each task's answers are shuffled and revealed one at a time. Tasks arrive in ten batches, and the
model is refitted each round on what has been revealed. One task in twenty is gold and gets five
answers, which count as spent; the majority is charged for the other tasks only, and its ties score
their expected value. "held out" picks each set's threshold on the unrelated sets alone: the lowest
that matches the majority there.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.choice_data import (
    ChoiceSet,
    calibration_error,
    other_families,
    read_set,
)
from benchmarks.mask_data import data_folder
from quality_plugins.choices.dawid_skene import DawidSkene
from quality_plugins.choices.protocol import MergedChoice
from quality_plugins.choices.stopping import StoppingRule

SETS = ["bluebird", "cf", "cf_amt", "dog", "web", "zencrowd_all", "zencrowd_us"]
THRESHOLDS = [0.66, 0.68, 0.70, 0.72, 0.74, 0.76, 0.78, 0.80, 0.85]
BATCHES = 10
GOLD_SHARE = 0.05
OVERLAP = 5
SEEDS = 10


@dataclass(frozen=True, eq=False)
class Replay:
    majority: float
    spent: float
    confidence: np.ndarray
    right: np.ndarray


def replay(data: ChoiceSet, rule: StoppingRule, seed: int) -> Replay:
    random = np.random.default_rng(seed)
    order = np.lexsort((random.random(len(data.task)), data.task))
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order)) - np.searchsorted(data.task[order], data.task[order])
    available = np.bincount(data.task)

    gold = data.draw_gold(GOLD_SHARE, seed)
    work = np.setdiff1d(data.task, list(gold))
    batches = np.array_split(random.permutation(work), BATCHES)
    revealed = np.zeros_like(available)
    revealed[list(gold)] = np.minimum(available[list(gold)], OVERLAP)
    method, waiting = DawidSkene(), []
    while batches or waiting:
        waiting += batches.pop().tolist() if batches else []
        revealed[waiting] += 1
        votes = data.votes(gold, turn < revealed[data.task])
        merged = method.merge(votes, method.fit(votes))
        waiting = [
            task
            for task, row in zip(waiting, np.searchsorted(votes.tasks, waiting), strict=True)
            if revealed[task] < available[task]
            and not rule.is_settled(
                MergedChoice(merged.labels[row], merged.confidence[row], revealed[task])
            )
        ]

    scored = data.scored(gold)
    tally = data.votes({}, turn < OVERLAP).tally()
    winners = tally == tally.max(axis=1, keepdims=True)
    return Replay(
        majority=np.mean(winners[scored, data.truth[scored]] / winners[scored].sum(axis=1)),
        spent=revealed.sum() / tally[work].sum(),
        confidence=merged.confidence[scored],
        right=(merged.labels == data.truth)[scored],
    )


def summary(replays: dict[str, list[Replay]]) -> pd.DataFrame:
    rows = {}
    for name, runs in replays.items():
        confidence = np.concatenate([run.confidence for run in runs])
        right = np.concatenate([run.right for run in runs])
        rows[name] = {
            "majority of 5": np.mean([run.majority for run in runs]),
            "accuracy": right.mean(),
            "answers": np.mean([run.spent for run in runs]),
            "confidence": confidence.mean(),
            "calibration error": calibration_error(confidence, right),
        }
    return pd.DataFrame(rows).T


def reliability(replays: dict[str, list[Replay]]) -> pd.DataFrame:
    """Accuracy by band of confidence, with every set weighing the same."""
    runs = [run for runs in replays.values() for run in runs]
    weighted = pd.concat(
        pd.DataFrame({"share": 1, "confidence": run.confidence, "accuracy": run.right})
        / (len(run.right) * len(runs))
        for run in runs
    )
    bands = pd.cut(weighted.confidence / weighted.share, [0, 0.5, 0.6, 0.7, 0.8, 0.9, 1])
    sums = weighted.groupby(bands.to_numpy()).sum()
    return sums.div(sums.share, axis=0).assign(share=sums.share)


def held_out(by_threshold: dict[float, pd.DataFrame]) -> pd.DataFrame:
    rows = {}
    for name in SETS:
        others = other_families(name, SETS)
        gains = {
            threshold: (table.accuracy - table["majority of 5"])[others].mean()
            for threshold, table in by_threshold.items()
        }
        chosen = min((each for each in gains if gains[each] >= 0), default=max(gains))
        rows[name] = {**by_threshold[chosen].loc[name], "threshold": chosen}
    return pd.DataFrame(rows).T


def show(title: str, table: pd.DataFrame, *, mean: bool = False) -> None:
    if mean:
        table = pd.concat([table, table.mean().to_frame("mean").T])
    print(f"\n{title}\n{table.to_string(float_format='%.3f')}")


def main() -> None:
    sets = {name: read_set(data_folder(), name) for name in SETS}

    def run(rule: StoppingRule) -> dict[str, list[Replay]]:
        return {name: [replay(sets[name], rule, seed) for seed in range(SEEDS)] for name in SETS}

    default = run(StoppingRule())
    show(str(StoppingRule()), summary(default), mean=True)
    show("Reliability", reliability(default))
    tables = {each: summary(run(replace(StoppingRule(), confidence=each))) for each in THRESHOLDS}
    show("Means by threshold", pd.DataFrame({each: tables[each].mean() for each in tables}).T)
    show("Held out", held_out(tables), mean=True)


if __name__ == "__main__":
    main()
