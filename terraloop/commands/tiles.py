"""`tiles`: the admin's word on one tile."""

from typing import Annotated

import typer

from terraloop.commands.context import open_loop

tiles = typer.Typer(no_args_is_help=True, help="Send a tile to review, reopen it, or make it gold.")

Name = Annotated[str, typer.Argument(help="As in the console, or an export.")]
SUMMARIES = {
    "review": "Send a tile to an expert, whose answer is final.",
    "reopen": "Ask one more person. A given label is dropped, and an expert's becomes one vote.",
    "gold": "Score people on a tile's label. An expert draws it if it has none.",
    "retire": "Drop a gold tile's truth, and take it out of everyone's score.",
}


def _add_action(action: str, summary: str) -> None:
    @tiles.command(action, help=summary)
    def act(context: typer.Context, tile: Name) -> None:
        from sync.appeals import entry_named
        from terraloop.admin import Admin

        loop = open_loop(context)
        print(Admin(loop).act_on_tile(entry_named(loop, tile), action))


for _action, _summary in SUMMARIES.items():
    _add_action(_action, _summary)
