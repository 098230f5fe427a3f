"""`up`, its parts `serve` and `worker`, and `sync`, which does one turn by hand."""

import logging
import math
import os
from typing import TYPE_CHECKING, Annotated

import typer

from terraloop.commands.context import Port, StudioPort, open_home, open_loop
from terraloop.commands.output import JsonFlag, print_figures, progress_bar
from terraloop.errors import UsageError
from terraloop.serving.logs import start_logging
from terraloop.serving.processes import Supervisor, usable_cores
from terraloop.serving.worker_kinds import NICENESS, WorkerKind

if TYPE_CHECKING:
    from campaign.folder import Campaign


def up(context: typer.Context, port: Port = None, studio_port: StudioPort = None) -> None:
    """Start the backend, the workers and Label Studio, and print the invite link."""
    from campaign.folder import SECRETS_FILE, Campaign
    from campaign.servers import named_url
    from campaign.settings import Settings
    from terraloop.serving.embedded_studio import OWNER
    from terraloop.serving.up import running

    folder = context.obj.folder
    # To serve projects that exist, there is nothing to set up first.
    if os.environ.get("LABEL_STUDIO_URL") and not (folder.exists() and any(folder.iterdir())):
        Campaign.create(folder, Settings.model_construct(kind="change"), named_url())
    loop = open_home(context)
    _start_logging(loop.campaign)
    with running(loop, port, studio_port) as servers:
        print("To serve a project that you already have, run `terraloop attach PROJECT_ID` here.")
        console = servers.addresses.links.browser_url
        print(f"The console is at {console}. `terraloop password` prints its password.")
        print(f"Invite annotators with this link: {servers.invite_link}")
        if servers.addresses.studio_port:
            secrets = loop.campaign.private / SECRETS_FILE
            print(f"Label Studio's owner is {OWNER}, with the studio_password in {secrets}")
        print("`terraloop status` shows progress. Ctrl-C stops everything.", flush=True)
        servers.supervisor.watch()


def invite(context: typer.Context) -> None:
    """Print the link by which annotators sign up."""
    from terraloop.serving.addresses import Addresses
    from terraloop.serving.connection import invite_link

    loop = open_home(context)
    print(invite_link(loop, Addresses.of(loop.campaign)))


def serve(context: typer.Context, port: Port = None) -> None:
    """Run the backend alone."""
    from terraloop.serving import backend
    from terraloop.serving.addresses import Addresses

    loop = open_home(context)
    _start_logging(loop.campaign, "backend")
    backend.serve(loop, Addresses.of(loop.campaign, port))


def worker(
    context: typer.Context,
    only: Annotated[WorkerKind | None, typer.Option(help="Run one of them.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only see whether those of this machine are healthy.")
    ] = False,
) -> None:
    """Run the workers alone. With Redis, on as many machines as you like."""
    if only and not check:
        # Set before torch loads. Training leaves a core, and the first call, to the annotators.
        threads = max(1, usable_cores() - 1) if only != WorkerKind.SYNC else 1
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
        os.nice(NICENESS[only])

    from campaign.folder import Campaign
    from terraloop.serving import pulse

    if check:
        home = Campaign(context.obj.folder).home
        pulse.check_health(home, [only] if only else pulse.kinds_for(home))
        return

    from terraloop.serving import up, workers

    loop = open_home(context)
    _start_logging(loop.campaign, only or "worker")
    if only:
        getattr(workers, f"work_on_{only}")(loop, pulse.Worker(loop.campaign, only))
        return
    with up.until_stopped(logging.getLogger(__name__).info), Supervisor(logs=None) as supervisor:
        for service in up.workers(loop.campaign):
            supervisor.start(service)
        supervisor.watch()


def sync(
    context: typer.Context,
    refit: Annotated[
        bool, typer.Option("--refit", help="Rebuild every label from the answers.")
    ] = False,
    train: Annotated[bool, typer.Option("--train", help="Train a new version now.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Pull answers, merge them and refill the queues, once. `up` does this by itself."""
    from sync.export import export
    from sync.loop import Loop
    from sync.refit import refit as refit_annotators
    from sync.rescore import rescore
    from sync.retrain import retrain
    from sync.triage.looking import look
    from terraloop.serving.connection import sync_fully

    loop = open_loop(context)
    revisions = sync_fully(loop)
    loop = Loop.of(loop.campaign)  # A project's config may have changed.
    if refit_annotators(loop, force=refit):
        revisions += sync_fully(loop)
    look(loop, math.inf)
    version = None
    if train:
        with progress_bar("Training") as progress:
            version = retrain(loop, force=True, progress=progress)
        if version is None:
            raise UsageError("No label holds anything drawn yet. Train once some do.")
        rescore(loop)
        revisions += sync_fully(loop)
    if folder := loop.settings.export.folder:
        export(loop, loop.campaign.folder / folder)
    print_figures(
        {"new_answers": revisions, "new_version": version.id if version else None}, as_json
    )


def _start_logging(campaign: "Campaign", process: str | None = None) -> None:
    secrets = campaign.secrets.model_dump(exclude={"campaign_id"}).values()
    start_logging(process, secrets)
