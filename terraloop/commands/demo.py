"""`demo`."""

import os
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from terraloop.commands.context import Port, StudioPort, TileSize
from terraloop.commands.inspect import print_status
from terraloop.commands.output import print_figures, progress_bar
from terraloop.errors import UsageError

if TYPE_CHECKING:
    from sync.loop import Loop

VISITOR = "you@example.com"
MARKER = "demo"


def demo(
    kind: Annotated[str, typer.Option(help="change, landcover, chips or photos.")] = "change",
    imagery: Annotated[
        tuple[Path, Path, Path] | None,
        typer.Option(metavar="BEFORE AFTER TRUTH", help="Use this in place of generated scenes."),
    ] = None,
    folder: Annotated[Path | None, typer.Option(help="By default, terraloop-demo[-KIND].")] = None,
    answers: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many answers, and report.")
    ] = None,
    pace: Annotated[float, typer.Option(min=0, help="Seconds that a colleague takes a task.")] = 8,
    browser: Annotated[bool, typer.Option(help="Open the console, on a desktop.")] = True,
    tile_size: TileSize = None,
    port: Port = None,
    studio_port: StudioPort = None,
) -> None:
    """Run a whole campaign with simulated colleagues, and join in."""
    from sync import status
    from sync.loop import TRAINING_LOCK
    from terraloop.console import passwords
    from terraloop.demo import outcome, setting_up
    from terraloop.demo.account import Account
    from terraloop.demo.colleagues import colleagues_at_work, demo_password
    from terraloop.serving.up import running

    if kind not in setting_up.KINDS:
        raise UsageError(
            f"There is no demo of {kind!r}. Choose from: {', '.join(setting_up.KINDS)}."
        )
    if imagery and kind != "change":
        raise UsageError("--imagery is a pair and its change. Leave it off for another kind.")
    folder = folder or Path("terraloop-demo" + f"-{kind}" * (kind != "change"))
    loop = _demo_campaign(folder, kind)
    if imagery is None:
        print("The scenes are generated, and the colleagues are simulated.", flush=True)
    with progress_bar("Reading imagery") as progress:
        truth = setting_up.fill(loop, imagery, tile_size, progress)

    with running(loop, port, studio_port) as servers:
        if answers is None:
            visitor = Account(servers.invite_link, VISITOR, demo_password(loop))
            servers.supervisor.wait_for("sync", lambda: visitor.project() is not None)
            queue = f"{servers.addresses.studio_browser_url}/projects/{visitor.project()}"
            console = servers.addresses.links.browser_url
            print(f"The console: {console}, with the password {passwords.current(loop.campaign)}")
            if browser:
                _open(f"{console}/login?ticket={passwords.ticket(loop.campaign)}")
            print(f"Your queue: {queue}/data?labeling=1")
            print(f"Log in as {VISITOR} with the password {demo_password(loop)}")
            print(f"Invite others with this link: {servers.invite_link}")
            if loop.kind.draws:
                print("Pre-labels appear once the model is good enough, in a few minutes.")
            print("Ctrl-C stops.", flush=True)
        with colleagues_at_work(loop, servers.invite_link, truth, pace):
            servers.supervisor.watch(lambda: bool(answers and outcome.is_finished(loop, answers)))
        with loop.campaign.lock(TRAINING_LOCK):
            pass  # A training that is under way gets to finish.

    with loop.campaign.session() as session:
        print_status(status.status(session, loop.campaign))
    print("\nAgainst the truth:")
    print_figures(outcome.against_truth(loop, truth), as_json=False)


def _open(url: str) -> None:
    """Without a screen, Python would start a text browser in this terminal."""
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


def _demo_campaign(folder: Path, kind: str) -> "Loop":
    """A new one, or the last demo's. Never a real one, which simulated answers would spoil."""
    from campaign.folder import SETTINGS_FILE, Campaign
    from sync.kinds import settings_for
    from sync.loop import Loop
    from terraloop.demo.setting_up import SETTINGS

    if not (folder / SETTINGS_FILE).exists():
        training = {"minutes": 1 if kind == "photos" else 0.5, "retrain_every": 16}
        settings = settings_for(kind, training=training, **SETTINGS.get(kind, {}))
        (Campaign.create(folder, settings).private / MARKER).touch()
    campaign = Campaign(folder)
    if not (campaign.private / MARKER).exists():
        raise UsageError(f"{folder} is a real campaign. Give the demo a new --folder.")
    if campaign.settings.kind != kind:
        raise UsageError(f"{folder} is a {campaign.settings.kind} demo. Give this a new --folder.")
    return Loop.of(campaign)
