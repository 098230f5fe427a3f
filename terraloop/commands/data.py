"""`init` and `add`: a campaign's way in."""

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
    from campaign.servers import named_url
    from sync.kinds import settings_for

    if triage and kind != "change":
        raise UsageError("Triage is for change campaigns. Leave --triage off.")
    chosen = {"legend": tuple(map(str.strip, legend.split(","))) if "," in legend else legend}
    settings = settings_for(kind, triage={"enabled": triage}, **(chosen if legend else {}))
    campaign = Campaign.create(context.obj.folder / (folder or ""), settings, url := named_url())
    imagery = "BEFORE AFTER" if kind == "change" else "IMAGERY"
    if url:
        print(f"Its database is {campaign.database.place}.")
    print(f"Made a {kind} campaign in {campaign.folder}. There, run: terraloop add {imagery}")


def _of_chips(name: str, purpose: str) -> object:
    return typer.Option(name, help=purpose, rich_help_panel="Chips")


def add(
    context: typer.Context,
    imagery: Annotated[
        list[str] | None, typer.Argument(help="Files, folders or URLs. For change, BEFORE AFTER.")
    ] = None,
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
    """Add imagery. It is read where it lies, so keep it there. Masks alone are for what is in."""
    from imagery.acquisition import shown
    from sync import adding
    from sync.addition import Addition, Sampling
    from terraloop.admin import Admin

    loop = open_loop(context) if context.obj.project else open_home(context)
    how = Sampling(prior, count, regions, points, experts, tuple(layer or ()))
    with progress_bar("Reading imagery") as progress:
        added = adding.add(
            loop, Addition(imagery or (), gold, labels, aoi, tile_size, how), progress
        )
    Admin(loop).did(
        f"Added {', '.join(map(shown, filter(None, [*(imagery or ()), gold, labels])))}."
    )
    print_figures({name: n for name, n in added.items() if as_json or name != "shifts"}, as_json)
    if "scenes" not in added:
        return
    if not as_json:
        print_shifts(added["shifts"])
    notes = console(stderr=True)
    if imagery and not added["scenes"]:
        notes.print(
            "These scenes were added before. To cut them differently, start a new campaign."
        )
    if gold and not added["gold"]:
        notes.print(
            "No more tiles became gold. It is limited to imagery.gold_share of the pool, so add "
            "more imagery or raise that share, and give the masks again."
        )
