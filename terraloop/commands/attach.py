"""`attach`, `detach`, `credentials` and `doctor`: a project that a team already has."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from terraloop.commands.context import open_home
from terraloop.commands.output import JsonFlag, console, print_figures, print_json, print_table
from terraloop.errors import UsageError

if TYPE_CHECKING:
    from sync.attached.attach import Change

ProjectId = Annotated[
    int, typer.Argument(min=1, max=2**31, help="The number after /projects/ in its address.")
]
HOST = re.compile(r"(?:https?://)?([\w*.:\[\]-]+)/?")
SHARED = (
    "Every member can open any task in the Data Manager, and see there everyone's annotations, "
    "the stars, and how many answers it has. So they can find the gold if they look."
)


def attach(
    context: typer.Context,
    project: ProjectId,
    gold: Annotated[
        Path | None, typer.Option(help="A folder of true masks, named like the tasks' images.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="A host that images may be fetched from. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the changes.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Serve a Label Studio project of your own: pre-labels, order, overlap and retraining."""
    from label_configs.project_config import ProjectConfig
    from sync import status
    from sync.attached import attach, cycle
    from sync.channels import hooks
    from sync.channels.team_project import TeamProject
    from terraloop.serving.addresses import Addresses
    from terraloop.serving.connection import projects_of
    from terraloop.serving.job_queue import wake_sync

    hosts, home = list(map(_host, allow_host or ())), open_home(context).campaign
    if gold and not gold.is_dir():
        raise UsageError(f"{gold} is not a folder. Name a folder of masks.")
    addresses = Addresses.of(home)
    projects = projects_of(home, addresses)
    described = TeamProject(projects.studio, project).describe()
    ProjectConfig.parse(described.label_config or "")
    changes = attach.changes(described)
    if not as_json:
        print(f"Project {project}, {described.title}, gets a backend, a webhook and settings:")
        _print_changes(changes)
    if dry_run:
        if as_json:
            print_json({"changes": changes})
        return

    campaign = attach.attach(projects, described, addresses.links, hosts, gold).loop.campaign
    turn = cycle.sync(projects, project, backlog=None)
    wake_sync(campaign)
    with campaign.session() as session:
        found = status.status(session, campaign)
    counts = {role: tiles["all"] for role, tiles in found.tiles.items()}
    figures = {"campaign": campaign.folder, "answers": sum(found.answers.values()), **counts}
    rival = hooks.rival(projects.studio, project, addresses.links.credentials)
    notes = [*found.notes, *filter(None, [rival])]
    if as_json:
        print_json(figures | {"changes": changes, "notes": notes})
        return
    print()
    print_figures(figures, as_json=False)
    more = ["More tasks are being fetched in the background."] if turn.has_more else []
    undo = f"`terraloop --project {project} status` shows progress, and `detach` undoes this."
    for note in (*more, *notes, SHARED, undo):
        console().print(f"\n{note}")


def detach(
    context: typer.Context,
    project: ProjectId,
    delete_predictions: Annotated[
        bool,
        typer.Option(
            "--delete-predictions",
            help="Remove Terraloop's too. Someone who has a task open would lose their work on it.",
        ),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Put a project's settings back. Its annotations and its campaign are kept."""
    from sync.attached import attach
    from terraloop.serving.addresses import Addresses
    from terraloop.serving.connection import projects_of

    home = open_home(context).campaign
    addresses = Addresses.of(home)
    projects = projects_of(home, addresses)
    changes = attach.detach(projects, project, addresses.links)
    deleted = attach.delete_predictions(projects.require(project)) if delete_predictions else 0
    if as_json:
        print_json({"changes": changes, "deleted_predictions": deleted})
        return
    _print_changes(changes)
    print(f"Project {project} is detached." + f" Predictions deleted: {deleted}." * bool(deleted))


def credentials(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Print what to enter under Settings > Model, to connect a project without attaching it."""
    from terraloop.serving.addresses import Addresses

    links = Addresses.of(open_home(context).campaign).links
    print_figures({"url": links.studio_url, **vars(links.credentials)}, as_json)


def doctor(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Try every connection that the campaign and its projects need, and say how to mend each."""
    from terraloop.doctor import examine

    findings = list(examine(open_home(context), context.obj.project))
    if as_json:
        print_json(findings)
    else:
        verdicts = {True: "ok", False: "FAILED", None: "skipped"}
        print_table(
            ["", "", "", ""], [(f.subject, f.check, verdicts[f.ok], f.detail) for f in findings]
        )
    if failed := sum(finding.ok is False for finding in findings):
        raise UsageError(f"Checks that failed: {failed}. Mend the first, and run this again.")


def _host(given: str) -> str:
    if not (found := HOST.fullmatch(given.strip())):
        raise UsageError(f"{given!r} is not a host. Give one such as tiles.example.org.")
    return found[1].lower()


def _print_changes(changes: Sequence["Change"]) -> None:
    rows = [(c.setting, json.dumps(c.old), json.dumps(c.new), c.reason) for c in changes]
    print_table(["setting", "from", "to", "why"], rows)
