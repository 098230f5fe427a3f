"""`terraloop doctor`. Each check tries the real thing, and a failure comes with its remedy."""

from collections.abc import Iterator
from functools import partial

from sync.loop import Loop
from terraloop.doctor import project, queues
from terraloop.doctor.checks import Finding, backend_answers, run, token_works
from terraloop.serving.addresses import Addresses
from terraloop.serving.connection import projects_of


def examine(home: Loop, only: int | None = None) -> Iterator[Finding]:
    addresses = Addresses.of(home.campaign)
    projects = projects_of(home.campaign, addresses)
    token = run("server", "token", partial(token_works, projects.studio))
    yield token
    yield run("server", "backend", partial(backend_answers, addresses))
    if not token.ok:
        return
    if only is None:
        yield from queues.examine(home, projects.studio, addresses)
    for served in [projects.require(only)] if only else projects.active():
        yield from project.examine(home.campaign, served, addresses)
