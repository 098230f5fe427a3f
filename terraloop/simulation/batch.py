"""Many simulations at once, with the cores shared among them."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context

from ml_backend.datasets import Dataset
from ml_backend.segmentation import Segmentation
from terraloop.serving.processes import usable_cores
from terraloop.simulation.plans import Plan
from terraloop.simulation.run import Milestone, simulate


def simulate_all(
    dataset: Dataset, runs: Sequence[tuple[Plan, int]], jobs: int
) -> Iterator[list[Milestone]]:
    """The milestones of each plan and seed, as each finishes."""
    processes = min(jobs, usable_cores(), len(runs))
    threads = (str(usable_cores() // processes),)
    pool = ProcessPoolExecutor(processes, get_context("spawn"), _limit_threads, threads)
    try:
        for done in as_completed(pool.submit(_one, dataset, *run) for run in runs):
            yield done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _limit_threads(threads: str) -> None:
    os.environ["OMP_NUM_THREADS"] = threads  # Read when torch loads, which is later.


def _one(dataset: Dataset, plan: Plan, seed: int) -> list[Milestone]:
    return list(simulate(dataset, plan, seed, Segmentation()))
