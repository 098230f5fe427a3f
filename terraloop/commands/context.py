"""What the campaign commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from terraloop.errors import UsageError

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
AoiOption = Annotated[
    Path | None, typer.Option("--aoi", help="Polygons that limit the work to an area of interest.")
]
LeastArea = Annotated[
    float, typer.Option(min=0, help="Leave out polygons under this many square metres.")
]


@dataclass(frozen=True)
class Chosen:
    folder: Path
    project: int | None


def open_home(context: typer.Context) -> "Loop":
    """The campaign that runs the servers, for itself and for its projects."""
    from campaign.folder import Campaign
    from sync.loop import Loop

    return Loop.of(Campaign(context.obj.folder).home)


def open_campaign(context: typer.Context) -> "Campaign":
    """That of `--project`. A campaign with no imagery and one project stands for that project."""
    from campaign import queries
    from campaign.folder import Campaign

    campaign, number = Campaign(context.obj.folder), context.obj.project
    projects = campaign.home.projects()
    if number is None and len(projects) == 1 and not campaign.project:
        with campaign.session() as session:
            number = None if queries.has_imagery(session) else projects[0]
    if number is None:
        return campaign
    if number not in projects:
        raise UsageError(f"Project {number} is not attached. Run `terraloop attach {number}`.")
    return Campaign(campaign.home.project_folder(number))


def open_loop(context: typer.Context) -> "Loop":
    from sync.loop import Loop

    return Loop.of(open_campaign(context))
