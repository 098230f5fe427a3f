"""Simulations as a table, and as a plot of quality against effort."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from terraloop.simulation.run import Milestone

EFFORTS = {"tiles": "Tiles labelled", "answers": "Answers", "objects": "Objects drawn or corrected"}


@dataclass(frozen=True)
class Mean:
    """Of a plan's seeds, at one training."""

    plan: str
    tiles: float
    answers: float
    objects: float
    f1: float
    lowest_f1: float
    highest_f1: float


def means(milestones: Sequence[Milestone]) -> list[Mean]:
    """Seeds are lined up from the last training, since some take longer to find any change."""
    runs: dict[str, dict[int, list[Milestone]]] = defaultdict(lambda: defaultdict(list))
    for milestone in milestones:
        runs[milestone.plan][milestone.seed].append(milestone)
    rows = []
    for plan, seeds in runs.items():
        shortest = min(map(len, seeds.values()))
        for step in zip(*(run[-shortest:] for run in seeds.values()), strict=True):
            averages = np.mean([(m.tiles, m.answers, m.objects, m.f1) for m in step], axis=0)
            rows.append(
                Mean(plan, *averages.tolist(), *(f(m.f1 for m in step) for f in (min, max)))
            )
    return rows


def write_table(path: Path, milestones: Sequence[Milestone]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[f.name for f in fields(Milestone)], *map(astuple, milestones)])


def plot(path: Path, rows: Sequence[Mean], title: str) -> None:
    """A line for each plan, in a band from its lowest seed to its highest."""
    # With one answer to each tile, the first two panels would be the same.
    efforts = [e for e in EFFORTS if e != "answers" or any(r.answers > r.tiles for r in rows)]
    figure = Figure((4.6 * len(efforts), 4.2), layout="constrained")
    panels = figure.subplots(1, len(efforts), sharey=True, squeeze=False)[0]
    for panel, effort in zip(panels, efforts, strict=True):
        for plan in dict.fromkeys(row.plan for row in rows):
            curve = [
                (getattr(r, effort), r.f1, r.lowest_f1, r.highest_f1)
                for r in rows
                if r.plan == plan
            ]
            spent, f1, lowest, highest = np.transpose(curve)
            (line,) = panel.plot(spent, f1, marker="o", markersize=4, label=plan)
            panel.fill_between(spent, lowest, highest, color=line.get_color(), alpha=0.12, lw=0)
        panel.set(xscale="log", xlabel=EFFORTS[effort])
        panel.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=ScalarFormatter(),
            minor_formatter=NullFormatter(),
        )
        panel.grid(alpha=0.3)
    # The first models can be so poor that they would flatten the rest of the plot.
    finals = {row.plan: row.f1 for row in rows}.values()
    lowest_shown = max(min(row.lowest_f1 for row in rows), 0.85 * min(finals))
    panels[0].set_ylim(lowest_shown - 0.01, max(row.highest_f1 for row in rows) + 0.01)
    panels[0].set_ylabel("F1 on held-out tiles")
    panels[-1].legend(loc="lower right")
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=110)
