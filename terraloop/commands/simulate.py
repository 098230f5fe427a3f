"""`simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from terraloop.commands.output import JsonFlag, print_json, print_table, progress_bar
from terraloop.errors import UsageError


def simulate(
    dataset: Annotated[Path, typer.Argument(help="A folder of {train,test}/{A,B,label}.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", help="The folder for the table and the plot.")
    ] = Path("simulation"),
    strategy: Annotated[
        list[str] | None, typer.Option(help="Repeat it to compare. By default, diverse and random.")
    ] = None,
    team: Annotated[
        str, typer.Option(help="Simulated annotators' profiles. `flawless` turns the checks off.")
    ] = "careful,careful,careful,careful,careless",
    usual: Annotated[
        bool, typer.Option("--usual", help="Add random order with one and three answers a tile.")
    ] = False,
    tiles: Annotated[int, typer.Option(min=0, help="Labels to stop at, or 0 for all.")] = 96,
    answers: Annotated[int, typer.Option(min=0, help="Answers to stop at, if sooner.")] = 0,
    steps: Annotated[int, typer.Option(min=1, help="The length of each training.")] = 300,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each strategy.")] = 1,
    jobs: Annotated[int, typer.Option(min=1, help="Runs at once, up to one a core.")] = 4,
    settings: Annotated[Path | None, typer.Option(help="A terraloop.toml to start from.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the loop with simulated annotators, to forecast its cost and compare strategies."""
    from campaign.settings import Settings, read_settings
    from ml_backend.datasets import Dataset
    from ml_backend.selection import strategy_named
    from terraloop.simulation import plans, report
    from terraloop.simulation.batch import simulate_all
    from terraloop.simulation.run import held_out

    base = plans.changed(
        read_settings(settings) if settings else Settings.model_construct(kind="change"),
        training={"steps": steps},
        stopping={"labels": tiles},
    )
    profiles = [name.strip().lower() for name in team.split(",")]
    names = dict.fromkeys(strategy or [base.selection.strategy, "random"])
    for name in names:
        strategy_named(name)
    chosen = [plans.with_strategy(name, base, profiles, answers) for name in names]
    if usual:
        chosen += [plans.usual_way(n, base, profiles) for n in {1, min(3, len(profiles))}]
    data = Dataset.open(dataset, "val", "test")
    if not (split := held_out(data)):
        raise UsageError(f"{dataset} has nothing to score on. Put some tiles in test or val.")
    output.mkdir(parents=True, exist_ok=True)

    runs, milestones = [(plan, seed) for seed in range(seeds) for plan in chosen], []
    with progress_bar("Simulating") as progress:
        for done, finished in enumerate(simulate_all(data, runs, jobs), 1):
            milestones += finished
            milestones.sort(key=lambda m: ([plan.name for plan in chosen].index(m.plan), m.seed))
            report.write_table(output / "curves.csv", milestones)
            progress(done / len(runs))
    if not milestones:
        raise UsageError("No tile that was labelled held any change. Raise --tiles or --answers.")
    rows = report.means(milestones)
    report.plot(output / "curves.png", rows, f"{dataset.resolve().name}, with simulated annotators")
    if as_json:
        print_json(milestones)
        return
    table = [(r.plan, *map(round, (r.tiles, r.answers, r.objects)), r.f1) for r in rows]
    print_table(["plan", "tiles", "answers", "objects", f"F1 on {split}"], table)
    print(f"\nEach seed's figures and the plot are in {output}.")
