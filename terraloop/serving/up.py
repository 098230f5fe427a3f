"""Starting everything that a campaign needs."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from filelock import Timeout

from campaign import facts
from campaign.broker import check_redis
from campaign.folder import Campaign
from sync.loop import Loop
from terraloop.errors import UsageError
from terraloop.serving.addresses import Addresses
from terraloop.serving.embedded_studio import embedded_studio
from terraloop.serving.processes import Service, Supervisor
from terraloop.serving.pulse import kinds_for


@dataclass(frozen=True)
class Running:
    supervisor: Supervisor
    addresses: Addresses
    invite_link: str


@contextmanager
def running(loop: Loop, port: int | None, studio_port: int | None) -> Iterator[Running]:
    """Label Studio, the backend and the workers. Ctrl-C leaves the block quietly."""
    campaign = loop.campaign
    addresses = Addresses.of(campaign, port, studio_port)
    with until_stopped(), _alone(campaign), Supervisor(campaign.private / "logs") as supervisor:
        _check(loop, addresses)
        if addresses.studio_port:
            supervisor.start(embedded_studio(campaign, addresses))
            print("Starting Label Studio, which takes half a minute at first.", flush=True)
        # Imported while Label Studio starts.
        from terraloop.serving.connection import invite_link

        if addresses.studio_port:
            supervisor.wait_for(
                "label-studio", partial(addresses.is_listening, addresses.studio_port)
            )
        link = invite_link(loop, addresses)

        addresses.remember(campaign)
        supervisor.start(_command(campaign, "backend", "serve"))
        # First, since Label Studio tries it when a worker names it as a queue's backend.
        supervisor.wait_for("backend", partial(addresses.is_listening, addresses.port))
        for service in workers(campaign):
            supervisor.start(service)
        yield Running(supervisor, addresses, link)


def workers(campaign: Campaign) -> list[Service]:
    return [_command(campaign, kind, "worker", "--only", kind) for kind in kinds_for(campaign)]


@contextmanager
def until_stopped(say: Callable[[str], None] = print) -> Iterator[None]:
    """Ctrl-C, or a polite kill, ends the command with success once the block has cleaned up."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped. Start again to carry on.")
        raise SystemExit(0) from None


def _command(campaign: Campaign, name: str, *arguments: str) -> Service:
    return Service(name, ["terraloop", "-C", str(campaign.folder), *arguments])


def _check(loop: Loop, addresses: Addresses) -> None:
    """Fail now on what would otherwise fail in the background."""
    with addresses.listen(addresses.port, "--port"):
        if addresses.studio_port:
            addresses.listen(addresses.studio_port, "--studio-port").close()
    _ = loop.shapes, loop.strategy  # Loading them checks their names.
    loop.recipe.check()
    check_redis(loop.campaign)
    with loop.campaign.session() as session:
        if not facts.LIVE_VERSION.get(session):
            loop.kind.learner.prepare(loop.recipe)


@contextmanager
def _alone(campaign: Campaign) -> Iterator[None]:
    try:
        held = campaign.lock("up").acquire(blocking=False)
    except Timeout:
        raise UsageError(f"{campaign.folder} is up already. Stop that one first.") from None
    with held:
        yield
