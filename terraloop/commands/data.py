"""`init`, `add` and `export`: a campaign's way in and way out."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from terraloop.commands.context import TileSize, open_home, open_loop
from terraloop.commands.output import JsonFlag, console, print_figures, progress_bar


def init(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(help="By default, the current one.")] = None,
    kind: Annotated[str, typer.Option(help="What the campaign maps.")] = "change",
) -> None:
    """Make a campaign, with a commented terraloop.toml."""
    from campaign.folder import Campaign
    from campaign.settings import Settings
    from sync.kinds import check_kind

    # Not validated, since that would copy the environment's overrides into the file.
    settings = Settings.model_construct(kind=kind)
    check_kind(kind)
    campaign = Campaign.create(context.obj.folder / (folder or ""), settings)
    print(f"Made a {kind} campaign in {campaign.folder}. There, run: terraloop add BEFORE AFTER")


def add(
    context: typer.Context,
    imagery: Annotated[list[Path], typer.Argument(help="BEFORE AFTER, as files or folders.")],
    gold: Annotated[Path | None, typer.Option(help="True masks to score people on.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Trusted masks to train on.")] = None,
    tile_size: TileSize = None,
    as_json: JsonFlag = False,
) -> None:
    """Add imagery. It is read where it lies, so keep it there."""
    from sync import intake

    loop = open_loop(context) if context.obj.project else open_home(context)
    with progress_bar("Reading imagery") as progress:
        added = intake.add(loop, imagery, gold, labels, tile_size, progress)
    print_figures(asdict(added), as_json)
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


def export(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(help="A new folder, or that of an earlier export.")],
    as_json: JsonFlag = False,
) -> None:
    """Write the labels as training data, with a manifest."""
    from sync.export import export

    loop = open_loop(context)
    with progress_bar("Exporting") as progress:
        manifest = export(loop, out, progress)
    splits = Counter(tile.split for tile in manifest.tiles.values())
    figures = {"folder": out, "train": splits["train"], "val": splits["val"]}
    choices = {"choices": sum(map(len, manifest.choices.values()))} if manifest.choices else {}
    print_figures(figures | choices | {"left_out_for_overlap": manifest.overlapping}, as_json)
    if not (manifest.tiles or any(choices.values())):
        console(stderr=True).print(
            "There are no labels yet. Export again once people have answered."
        )
