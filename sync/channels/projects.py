"""The Label Studio project that holds one personal queue."""

import logging
from typing import Any

from ml_backend.links import Links
from sync.channels import hooks
from sync.channels.protocol import QueueSpec
from sync.channels.studio import ONCE, Studio
from sync.errors import ChannelError

# Label Studio draws only predictions of the project's version. Ours never changes, so that no
# pre-label can vanish in a switch; the database knows which model drew each.
MODEL_VERSION = "terraloop"
MARKER = "[terraloop "
LONGEST_TITLE = 50

log = logging.getLogger(__name__)


def project_id(address: str) -> int:
    return int(address.partition("@")[0])


def queue_name(title: str, owner: str) -> str:
    return (f"{title}: {owner}" if title else owner)[:LONGEST_TITLE]


def arrange(
    studio: Studio, links: Links, campaign_id: str, queue: QueueSpec, address: str | None
) -> str:
    """Find or create the queue's project, bring its settings up to date, and give its address."""
    marker = f"{MARKER}{campaign_id}/{queue.id}]"
    settings = _settings(queue, marker, links.own_page)
    known = studio.projects(project_id(address)) if address else []
    # By its marker as well, in case we were killed between creating it and noting that.
    ours = [p for p in known if _address(p) == address] or [
        p for p in studio.projects() if marker in (p.description or "")
    ]
    with studio.api() as api:
        if ours:
            project = ours[0]
            api.projects.update(project.id, **settings)
        else:
            project = api.projects.create(**settings, request_options=ONCE)
    url, headers = links.webhook("queue", queue.id), links.webhook_headers("queue", queue.id)
    hooks.arrange_webhook(studio, project.id, url, headers)
    if queue.question.assisted:
        try:
            hooks.arrange_backend(studio, project.id, links.assistant, links.credentials)
        except ChannelError as error:
            log.warning("Clicks will outline nothing for %s: %s", queue.owner, error)
    return _address(project)


def _address(project: Any) -> str:
    """With the time, since another Label Studio would have another project of the same id."""
    return f"{project.id}@{project.created_at.timestamp():.0f}"


def _settings(queue: QueueSpec, marker: str, own_page: str) -> dict[str, Any]:
    name = queue_name(queue.question.title, queue.owner)
    if queue.paused:
        title, advice = f"Paused: {name}", "No new tasks for now. Ask your admin."
    else:
        title, advice = name, "Your own queue. Open it and press Label All Tasks."
    return {
        "title": title[:LONGEST_TITLE],
        "description": f"{advice} Your progress: {own_page} {marker}",
        "label_config": queue.question.config(),
        "expert_instruction": queue.question.instructions(),
        "show_instruction": True,
        "model_version": MODEL_VERSION,
        "show_collab_predictions": True,
        "enable_empty_annotation": True,
        "sampling": "Sequential sampling",
        "show_overlap_first": True,
        "skip_queue": "IGNORE_SKIPPED",
    }
