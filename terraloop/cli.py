"""The `terraloop` command."""

import atexit
import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from terraloop.commands import (
    aggregate,
    attach,
    console,
    data,
    database,
    deletions,
    demo,
    inspect,
    maps,
    models,
    results,
    running,
    simulate,
    standalone,
    tiles,
)
from terraloop.commands.context import Chosen
from terraloop.errors import EXPECTED_ERRORS, one_line

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def choose_campaign(
    context: typer.Context,
    campaign: Annotated[
        Path, typer.Option("-C", "--campaign", help="The campaign's folder.")
    ] = Path(),
    project: Annotated[
        int | None, typer.Option("-P", "--project", help="Act on this attached project.")
    ] = None,
) -> None:
    """Map change and land cover in Label Studio, with a fraction of the labelling."""
    context.obj = Chosen(campaign, project)


PANELS = {
    "A campaign": (
        demo.demo,
        data.init,
        data.add,
        running.up,
        running.invite,
        console.password,
        inspect.status,
        inspect.agreement,
        inspect.leaderboard,
        results.triage,
        results.export,
        results.area,
        attach.doctor,
        database.database,
        deletions.deletions,
    ),
    "A project of your own": (attach.attach, attach.detach, attach.credentials),
    "Parts of `up`": (running.serve, running.worker, running.sync),
    "Without a campaign": (
        standalone.train,
        maps.predict,
        maps.detect,
        maps.polygons,
        standalone.evaluate,
        aggregate.aggregate,
        simulate.simulate,
    ),
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(inspect.annotators, name="annotators", rich_help_panel="A campaign")
app.add_typer(tiles.tiles, name="tiles", rich_help_panel="A campaign")
app.add_typer(models.models, name="models", rich_help_panel="A campaign")


def main() -> None:
    # Python would walk all that the libraries define dozens of times as they load, and at the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="terraloop")
    except EXPECTED_ERRORS as error:
        sys.exit(f"error: {one_line(error)}")
