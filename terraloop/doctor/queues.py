"""The checks of personal queues, tried on one that has a task waiting."""

from collections.abc import Iterator
from functools import partial

import httpx
from sqlalchemy import select

from campaign import queries
from campaign.schema import Assignment, Queue
from campaign.states import Delivery
from sync.channels.projects import MODEL_VERSION, project_id
from sync.channels.studio import Studio
from sync.channels.team_project import TeamProject
from sync.loop import Loop
from terraloop.doctor import checks
from terraloop.doctor.checks import Finding
from terraloop.errors import UsageError
from terraloop.serving.addresses import Addresses

RESTART = "Restart `terraloop up`, which puts it back."


def examine(loop: Loop, studio: Studio, addresses: Addresses) -> Iterator[Finding]:
    with loop.campaign.session() as session:
        if not queries.has_imagery(session):
            return
        waiting = (
            select(Queue, Assignment.key).join(Assignment).filter_by(delivery=Delivery.WAITING)
        )
        found = session.execute(waiting.limit(1)).first()
    if found is None:
        yield Finding("queues", "all", None, "Nobody has a task waiting. Invite someone first.")
        return
    queue, key = found
    form, links = loop.kind.form(queue.question), addresses.links
    remote, run = (
        TeamProject(studio, project_id(queue.address or "")),
        partial(checks.run, "queues"),
    )

    def images() -> str:
        url, remedy = links.picture(key, form.views[-1]), "Correct server.backend_url."
        try:
            reply = checks.get(url, page=addresses.studio_browser_url)
        except httpx.HTTPError as error:
            raise UsageError(f"Images do not load from {links.browser_url}. {remedy}") from error
        if not reply.is_success:
            raise UsageError(f"An image gave {reply.status_code}. See the backend's log.")
        checks.browsers_may_load(reply, addresses.studio_browser_url, remedy)
        return f"They load from {links.browser_url}, with CORS."

    def config() -> str:
        if (remote.describe().label_config or "").split() != form.config().split():
            raise UsageError(f"Someone has edited the config of project {remote.id}. {RESTART}")
        return "It is Terraloop's."

    def order() -> str:
        settings = [remote.describe().setting(name) for name in ("sampling", "model_version")]
        if settings != ["Sequential sampling", MODEL_VERSION]:
            raise UsageError(f"Someone has changed the order of project {remote.id}. {RESTART}")
        return "Tasks are served as they were dealt."

    if form.assisted:
        yield run("connection", partial(checks.studio_reaches_backend, studio, remote.id, links))
    yield run(
        "webhook", partial(checks.webhook_arrives, loop.campaign, remote, links, "queue", queue.id)
    )
    yield from (run(check.__name__, check) for check in (images, config, order))
