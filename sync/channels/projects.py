"""The Label Studio project that holds one personal queue."""

import logging
from http import HTTPStatus
from typing import Any

from ml_backend.routes import Links
from sync.channels.protocol import QueueSpec
from sync.channels.studio import ONCE, RefusedError, Studio

# Label Studio draws only predictions of the project's version. Ours never changes, so that no
# pre-label can vanish in a switch; the database knows which model drew each.
MODEL_VERSION = "terraloop"
EVENTS = ["ANNOTATION_CREATED", "ANNOTATIONS_CREATED", "ANNOTATION_UPDATED", "ANNOTATIONS_DELETED"]
LONGEST_TITLE = 50

log = logging.getLogger(__name__)


def project_id(address: str) -> int:
    return int(address.partition("@")[0])


def arrange(
    studio: Studio, links: Links, campaign_id: str, queue: QueueSpec, address: str | None
) -> str:
    """Find or create the queue's project, bring its settings up to date, and give its address."""
    marker = f"[terraloop {campaign_id}/{queue.id}]"
    settings = _settings(queue, marker)
    projects = studio.projects()
    # By its marker as well, in case we were killed between creating it and noting that.
    ours = [p for p in projects if _address(p) == address] or [
        p for p in projects if marker in (p.description or "")
    ]
    with studio.api() as api:
        if ours:
            project = ours[-1]
            api.projects.update(project.id, **settings)
        else:
            project = api.projects.create(**settings, request_options=ONCE)
    _arrange_webhook(studio, links, project.id, queue.id)
    return _address(project)


def _address(project: Any) -> str:
    """With the time, since another Label Studio would have another project of the same id."""
    return f"{project.id}@{project.created_at.timestamp():.0f}"


def _settings(queue: QueueSpec, marker: str) -> dict[str, Any]:
    if queue.paused:
        title, advice = f"Paused: {queue.owner}", "No new tasks for now. Ask your admin."
    else:
        title, advice = queue.owner, "Your own queue. Open it and press Label All Tasks."
    return {
        "title": title[:LONGEST_TITLE],
        "description": f"{advice} {marker}",
        "label_config": queue.question.config(),
        "expert_instruction": queue.question.instructions(),
        "show_instruction": True,
        "model_version": MODEL_VERSION,
        "show_collab_predictions": True,
        "enable_empty_annotation": True,
        "sampling": "Sequential sampling",
        "skip_queue": "IGNORE_SKIPPED",
    }


def _arrange_webhook(studio: Studio, links: Links, project: int, queue: int) -> None:
    url = links.webhook(queue)
    hook: dict[str, Any] = {
        "url": url,
        "headers": links.webhook_headers(queue),
        "actions": EVENTS,
        "send_for_all_actions": False,
        "send_payload": False,
        "is_active": True,
    }
    try:
        with studio.api() as api:
            existing = api.webhooks.list(project=str(project))
            if ours := [h for h in existing if h.headers == hook["headers"]]:
                api.webhooks.update(ours[0].id, **hook)
            else:
                api.webhooks.create(project=project, **hook, request_options=ONCE)
    except RefusedError as error:
        if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN):
            raise
        log.warning(
            "Label Studio refuses a webhook to %s, so answers arrive only by polling. Start it "
            "with SSRF_PROTECTION_ENABLED=false, or set server.webhook_url to a public address.",
            url,
        )
