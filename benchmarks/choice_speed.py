"""Dawid-Skene on two million simulated answers beside crowd-kit, from one table to labels.

Time is the least CPU time of three runs. Memory is the peak allocated over the input, in a run of
its own because tracing slows things down.
"""

import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from crowdkit import aggregation as crowdkit

from quality_plugins.choices.dawid_skene import DawidSkene
from quality_plugins.choices.votes import Votes

TASKS, OVERLAP, ANNOTATORS, CLASSES = 400_000, 5, 335, 7


def simulate() -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    truth = random.integers(CLASSES, size=TASKS)
    task = np.arange(TASKS).repeat(OVERLAP)
    steps = random.integers(1, ANNOTATORS // OVERLAP, (TASKS, OVERLAP)).cumsum(axis=1)
    worker = (random.integers(ANNOTATORS, size=(TASKS, 1)) + steps).ravel() % ANNOTATORS
    knows = random.random(len(task)) < random.uniform(0.3, 0.9, ANNOTATORS)[worker]
    label = np.where(knows, truth[task], random.integers(CLASSES, size=len(task)))
    table = pd.DataFrame({"task": task, "worker": worker, "label": label})
    return table.sample(frac=1, random_state=0, ignore_index=True), truth


def peer(table: pd.DataFrame) -> np.ndarray:
    return crowdkit.DawidSkene().fit_predict(table).sort_index().to_numpy()


def ours(table: pd.DataFrame) -> np.ndarray:
    votes = Votes.of(*(table[column].to_numpy() for column in table), CLASSES)
    method = DawidSkene()
    return method.merge(votes, method.fit(votes)).labels


def measure(labeller, table: pd.DataFrame, truth: np.ndarray) -> dict[str, float]:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        labeller(table)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    labels = labeller(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"seconds": min(seconds), "MB": peak / 1e6, "accuracy": np.mean(labels == truth)}


def main() -> None:
    warnings.filterwarnings("ignore", module="crowdkit")
    data = simulate()
    table = pd.DataFrame({"crowd-kit": measure(peer, *data), "terraloop": measure(ours, *data)})
    table["ratio"] = table["crowd-kit"] / table["terraloop"]
    print(table.to_string(float_format="%.4f"))


if __name__ == "__main__":
    main()
