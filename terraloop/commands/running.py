"""`up`, its parts `serve` and `worker`, and `sync`, which does one turn by hand."""

import logging
import os
from enum import StrEnum
from typing import Annotated

import typer

from terraloop.commands.context import Port, StudioPort, open_loop
from terraloop.commands.output import JsonFlag, print_figures, progress_bar
from terraloop.errors import UsageError
from terraloop.serving.processes import usable_cores


class Worker(StrEnum):
    SYNC = "sync"
    TRAINING = "training"


def up(context: typer.Context, port: Port = None, studio_port: StudioPort = None) -> None:
    """Start the backend, the workers and Label Studio, and print the invite link."""
    from terraloop.serving.embedded_studio import OWNER
    from terraloop.serving.up import running

    loop = open_loop(context)
    _start_logging()
    with running(loop, port, studio_port) as servers:
        print(f"Invite annotators with this link: {servers.invite_link}")
        if servers.addresses.studio_port:
            secrets = loop.campaign.private / "secrets.json"
            print(f"Label Studio's owner is {OWNER}, with the studio_password in {secrets}")
        print("`terraloop status` shows progress. Ctrl-C stops everything.", flush=True)
        servers.supervisor.watch()


def invite(context: typer.Context) -> None:
    """Print the link by which annotators sign up."""
    from terraloop.serving.addresses import Addresses
    from terraloop.serving.connection import invite_link

    loop = open_loop(context)
    print(invite_link(loop, Addresses.of(loop.campaign)))


def serve(context: typer.Context, port: Port = None) -> None:
    """Run the backend alone."""
    from terraloop.serving import backend
    from terraloop.serving.addresses import Addresses

    loop = open_loop(context)
    _start_logging()
    backend.serve(loop, Addresses.of(loop.campaign, port))


def worker(
    context: typer.Context,
    only: Annotated[Worker | None, typer.Option(help="Run one of the two workers.")] = None,
) -> None:
    """Run the workers alone."""
    if only:
        # Set before torch loads. Training leaves a core, and the first call, to the annotators.
        threads = max(1, usable_cores() - 1) if only == Worker.TRAINING else 1
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
        os.nice(5 if only == Worker.TRAINING else 0)

    from terraloop.serving import up, workers
    from terraloop.serving.processes import Supervisor

    loop = open_loop(context)
    _start_logging()
    if only:
        (workers.work_on_sync if only == Worker.SYNC else workers.work_on_training)(loop)
        return
    with up.until_stopped(), Supervisor(logs=None) as supervisor:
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
    from sync import cycle
    from sync.export import export
    from sync.refit import refit as refit_annotators
    from sync.rescore import rescore
    from sync.retrain import retrain
    from terraloop.serving.addresses import Addresses
    from terraloop.serving.connection import connect

    loop = open_loop(context)
    channel = connect(loop.campaign, Addresses.of(loop.campaign))
    revisions = cycle.sync(loop, channel, backlog=None)
    if refit_annotators(loop, force=refit):
        revisions += cycle.sync(loop, channel, backlog=None)
    version = None
    if train:
        with progress_bar("Training") as progress:
            version = retrain(loop, force=True, progress=progress)
        if version is None:
            raise UsageError("No label holds any change yet. Train once some do.")
        rescore(loop)
        revisions += cycle.sync(loop, channel, backlog=None)
    if folder := loop.settings.export.folder:
        export(loop, loop.campaign.folder / folder)
    print_figures(
        {"new_answers": revisions, "new_version": version.id if version else None}, as_json
    )


def _start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("sync", "terraloop"):
        logging.getLogger(package).setLevel(logging.INFO)
