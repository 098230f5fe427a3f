"""What `terraloop simulate` measures, with the runs that the manual reports.

`strategies` has one flawless annotator follow each strategy. `system` sets Terraloop,
with a fifth of the answers, against the usual way; there one simulated annotator in five is
careless. Every plan trains each time that its labels double.
"""

import argparse
from pathlib import Path

from benchmarks.mask_data import data_folder
from campaign.settings import Settings
from imagery.matching import images_in
from ml_backend.datasets import Dataset
from ml_backend.selection import GROUP
from quality_plugins import registry
from terraloop.serving.processes import usable_cores
from terraloop.simulation import plans, report
from terraloop.simulation.batch import simulate_all

TEAM = ["careful"] * 4 + ["careless"]


def strategies(settings, options, pool):
    for name in dict.fromkeys(["committee", "diverse", "random", *registry.names(GROUP)]):
        labels = options.tiles if name in ("diverse", "random") else options.tiles // 2
        # One network scores the whole pool in a minute. Random order needs none of that.
        minutes = 1e-6 if name == "random" else 1
        own = plans.changed(settings, stopping={"labels": labels}, selection={"minutes": minutes})
        for seed in range(1 if name == "committee" else options.seeds):
            yield plans.with_strategy(name, own, [plans.FLAWLESS]), seed


def system(settings, options, pool):
    # The usual way trains seven times and Terraloop five, so this makes their totals equal.
    longer = plans.changed(settings, training={"steps": options.steps * 7 // 5})
    ours = plans.with_strategy("diverse", longer, TEAM, answers=3 * pool // 5)
    for plan in (plans.usual_way(3, settings, TEAM), ours, plans.usual_way(1, settings, TEAM)):
        yield from ((plan, seed) for seed in range(options.seeds))


def main() -> None:
    experiments = {experiment.__name__: experiment for experiment in (strategies, system)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("dataset", nargs="?", default="levir_cd")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tiles", type=int, default=96, help="for diverse and random; others half")
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--output", type=Path, default=Path("simulation"))
    options = parser.parse_args()

    dataset = Dataset.open(data_folder() / "imagery" / options.dataset, "test")
    settings = plans.changed(Settings(kind="change"), training={"steps": options.steps})
    pool = len(images_in(dataset.folders["train"][-1]))
    runs = list(experiments[options.experiment](settings, options, pool))
    options.output.mkdir(parents=True, exist_ok=True)
    stem, milestones = options.output / f"{options.experiment}-{options.dataset}", []
    for finished in simulate_all(dataset, runs, usable_cores()):
        milestones = sorted(milestones + finished, key=lambda m: (m.plan, m.seed))
        report.write_table(stem.with_suffix(".csv"), milestones)

    rows = report.means(milestones)
    report.plot(stem.with_suffix(".png"), rows, f"{options.dataset}, with simulated annotators")
    for row in rows:
        print(
            f"{row.plan:18}{row.tiles:6.0f} tiles{row.answers:6.0f} answers{row.objects:6.0f} "
            f"objects   F1 {row.f1:.3f} ({row.lowest_f1:.3f} to {row.highest_f1:.3f})"
        )


if __name__ == "__main__":
    main()
