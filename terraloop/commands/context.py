"""What the campaign commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from campaign.folder import Campaign
    from sync.loop import Loop

Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="The backend's port: 9090, or the last used.")
]
StudioPort = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Label Studio's port: 8080, or the last used.")
]
TileSize = Annotated[
    int | None, typer.Option(min=64, max=1024, help="Pixels a side. By default, the setting.")
]


def open_campaign(context: typer.Context) -> "Campaign":
    from campaign.folder import Campaign

    return Campaign(context.obj)


def open_loop(context: typer.Context) -> "Loop":
    from sync.loop import Loop

    return Loop.of(open_campaign(context))
