"""Where a campaign's database is, and moving it."""

from typing import Annotated

import typer

from terraloop.errors import UsageError


def database(
    context: typer.Context,
    to_server: Annotated[
        bool,
        typer.Option("--to-server", help="Move it to the empty one at TERRALOOP_DATABASE_URL."),
    ] = False,
    to_file: Annotated[
        bool, typer.Option("--to-file", help="Move it back into the campaign's folder.")
    ] = False,
) -> None:
    """Print where the database is, or move it between SQLite and a server. Stop all else first."""
    from campaign import moving
    from campaign.folder import Campaign
    from campaign.servers import URL_VARIABLE, named_url

    if to_server and to_file:
        raise UsageError("--to-server and --to-file are opposites. Give one.")
    home = Campaign(context.obj.folder, may_be_copy=to_file).home
    if to_server:
        if not (url := named_url()):
            raise UsageError(f"Set {URL_VARIABLE} to the URL of an empty database.")
        moving.to_server(home, url)
    elif to_file:
        moving.to_file(home)
    print(Campaign(home.folder).database.place)
