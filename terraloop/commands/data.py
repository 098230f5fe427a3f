"""`init` and `add`: a campaign's way in."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from terraloop.commands.context import AoiOption, TileSize, open_home, open_loop
from terraloop.commands.output import JsonFlag, console, print_figures, print_shifts, progress_bar


def init(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(help="By default, the current one.")] = None,
    kind: Annotated[str, typer.Option(help="What the campaign maps.")] = "change",
    triage: Annotated[
        bool, typer.Option("--triage", help="Ask whether each tile is relevant before outlining.")
    ] = False,
) -> None:
    """Make a campaign, with a commented terraloop.toml."""
    from campaign.folder import Campaign
    from campaign.settings import Settings, Triage
    from sync.kinds import check_kind

    # Not validated, since that would copy the environment's overrides into the file.
    settings = Settings.model_construct(kind=kind, triage=Triage(enabled=triage))
    check_kind(kind)
    campaign = Campaign.create(context.obj.folder / (folder or ""), settings)
    print(f"Made a {kind} campaign in {campaign.folder}. There, run: terraloop add BEFORE AFTER")


def add(
    context: typer.Context,
    imagery: Annotated[
        list[str], typer.Argument(help="BEFORE AFTER, or a folder of dated scenes.")
    ],
    gold: Annotated[
        Path | None, typer.Option(help="True masks or polygons to score people on.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Trusted masks or polygons to train on.")
    ] = None,
    aoi: AoiOption = None,
    tile_size: TileSize = None,
    as_json: JsonFlag = False,
) -> None:
    """Add imagery. It is read where it lies, so keep it there."""
    from sync import intake

    loop = open_loop(context) if context.obj.project else open_home(context)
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
