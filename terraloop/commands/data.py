"""`init` and `add`: a campaign's way in."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from terraloop.commands.context import AoiOption, TileSize, open_home, open_loop
from terraloop.commands.output import JsonFlag, console, print_figures, print_shifts, progress_bar
from terraloop.errors import UsageError


def init(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(help="By default, the current one.")] = None,
    kind: Annotated[str, typer.Option(help="change, landcover, chips or photos.")] = "change",
    legend: Annotated[str, typer.Option(help="The classes with commas, or a preset's name.")] = "",
    triage: Annotated[
        bool, typer.Option("--triage", help="Ask whether each tile is relevant before outlining.")
    ] = False,
) -> None:
    """Make a campaign, with a commented terraloop.toml."""
    from campaign.folder import Campaign
    from sync.kinds import settings_for

    if triage and kind != "change":
        raise UsageError("Triage is for change campaigns. Leave --triage off.")
    chosen = {"legend": tuple(map(str.strip, legend.split(","))) if "," in legend else legend}
    settings = settings_for(kind, triage={"enabled": triage}, **(chosen if legend else {}))
    campaign = Campaign.create(context.obj.folder / (folder or ""), settings)
    imagery = "BEFORE AFTER" if kind == "change" else "IMAGERY"
    print(f"Made a {kind} campaign in {campaign.folder}. There, run: terraloop add {imagery}")


def _of_chips(name: str, purpose: str) -> object:
    return typer.Option(name, help=purpose, rich_help_panel="Chips")


def add(
    context: typer.Context,
    imagery: Annotated[
        list[str], typer.Argument(help="Files, folders or URLs. For change, BEFORE AFTER.")
    ],
    gold: Annotated[
        Path | None, typer.Option(help="True masks or polygons to score people on.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Trusted masks or polygons to train on.")
    ] = None,
    aoi: AoiOption = None,
    tile_size: TileSize = None,
    prior: Annotated[Path | None, _of_chips("--map", "Draw them from this map of classes.")] = None,
    count: Annotated[int, _of_chips("--count", "How many to draw.")] = 1000,
    regions: Annotated[Path | None, _of_chips("--regions", "Named polygons to draw in.")] = None,
    points: Annotated[Path | None, _of_chips("--points", "Cut them at a table's points.")] = None,
    experts: Annotated[bool, _of_chips("--experts", "Have experts classify them.")] = False,
    layer: Annotated[list[str] | None, _of_chips("--layer", "More for experts to see.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add imagery. It is read where it lies, so keep it there."""
    from sync import intake
    from sync.chips import intake as chips

    loop = open_loop(context) if context.obj.project else open_home(context)
    how = chips.Sampling(prior, count, regions, points, experts, tuple(layer or ()))
    if loop.kind.verifies:
        if aoi or tile_size:
            raise UsageError(
                "For chips, use --regions for --aoi, and chips.metres for --tile-size."
            )
        with progress_bar("Cutting chips") as progress:
            print_figures(asdict(chips.add(loop, imagery, how, gold, labels, progress)), as_json)
        return
    if how != chips.Sampling():
        raise UsageError("That option is for chips. Make such a campaign with `init --kind chips`.")
    with progress_bar("Reading imagery") as progress:
        added = intake.add(loop, imagery, gold, labels, tile_size, progress, aoi)
    figures = asdict(added)
    print_figures({name: n for name, n in figures.items() if as_json or name != "shifts"}, as_json)
    if not as_json:
        print_shifts(added.shifts)
    notes = console(stderr=True)
    if not added.scenes:
        notes.print(
            "These scenes were added before. To cut them differently, start a new campaign."
        )
    if gold and not added.gold:
        notes.print(
            "No more tiles became gold. It is limited to imagery.gold_share of the pool, so add "
            "more imagery or raise that share, and give the masks again."
        )
