"""Accuracy on real choices beside crowd-kit, without gold and with a tenth of the truth as gold.

"held out" picks Dawid-Skene's settings for each set on the unrelated sets alone.
"""

import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from crowdkit import aggregation as crowdkit

from benchmarks.choice_data import FAMILIES, ChoiceSet, other_families, read_set
from benchmarks.mask_data import data_folder
from quality_plugins import registry
from quality_plugins.choices.dawid_skene import DawidSkene

ITERATIONS, SHRINKAGES, ANCHORS = (3, 5, 10, 30), (1, 3, 10, 30), (0, 0.1, 0.2)
CANDIDATES = [DawidSkene(*settings) for settings in product(ITERATIONS, SHRINKAGES, ANCHORS)]


def majority(table: pd.DataFrame, gold: pd.Series | None) -> pd.Series:
    return crowdkit.MajorityVote().fit_predict(table)


def one_coin(table: pd.DataFrame, gold: pd.Series | None) -> pd.Series:
    return crowdkit.OneCoinDawidSkene().fit_predict(table)


def dawid_skene(table: pd.DataFrame, gold: pd.Series | None) -> pd.Series:
    return crowdkit.DawidSkene().fit_predict(table, gold)


def gold_majority(table: pd.DataFrame, gold: pd.Series) -> pd.Series:
    """GoldMajorityVote fails on someone who has met no gold, so they get the mean weight."""
    skills = crowdkit.GoldMajorityVote().fit(table, gold).skills_
    vote = crowdkit.MajorityVote(on_missing_skill="value", default_skill=skills.mean())
    return vote.fit_predict(table, skills + 1e-9)


def ours(method, data: ChoiceSet, gold: dict[int, int]) -> np.ndarray:
    votes = data.votes(gold)
    return method.merge(votes, method.fit(votes)).labels


def peer(method, data: ChoiceSet, gold: dict[int, int]) -> np.ndarray:
    table = pd.DataFrame({"task": data.task, "worker": data.annotator, "label": data.label})
    return method(table, pd.Series(gold) if gold else None).sort_index().to_numpy()


def accuracy(labeller, sets: dict[str, ChoiceSet], share: float) -> pd.Series:
    def once(data: ChoiceSet, seed: int) -> float:
        gold = data.draw_gold(share, seed)
        return (labeller(data, gold) == data.truth)[data.scored(gold)].mean()

    seeds = range(5 if share else 1)
    return pd.Series({name: np.mean([once(sets[name], s) for s in seeds]) for name in sets})


def held_out(sets: dict[str, ChoiceSet], share: float) -> pd.Series:
    scores = pd.concat([accuracy(partial(ours, m), sets, share) for m in CANDIDATES], axis=1)
    best = {name: scores.loc[other_families(name, list(sets))].mean().idxmax() for name in sets}
    return pd.Series({name: scores.loc[name, best[name]] for name in sets})


def main() -> None:
    warnings.filterwarnings("ignore", module="crowdkit")
    sets = {name: read_set(data_folder(), name) for name in FAMILIES}
    for share, peers in (
        (0, [majority, one_coin, dawid_skene]),
        (0.1, [gold_majority, dawid_skene]),
    ):
        columns = {
            ("crowd-kit", method.__name__): accuracy(partial(peer, method), sets, share)
            for method in peers
        }
        for name in registry.names(registry.CHOICES):
            method = registry.load(registry.CHOICES, name)
            columns["terraloop", name] = accuracy(partial(ours, method), sets, share)
        columns["terraloop", "held out"] = held_out(sets, share)
        table = pd.DataFrame(columns)
        table.loc["mean"] = table.mean()
        print(f"\nAccuracy with {share:.0%} gold\n{table.to_string(float_format='%.4f')}")


if __name__ == "__main__":
    main()
