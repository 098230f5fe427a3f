"""The two things by which a project calls Terraloop: a webhook and an ML backend."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from ml_backend.links import Credentials
from sync.channels.studio import ONCE, RefusedError, Studio
from sync.errors import ChannelError

# Unlike any version's name: where the two match, each task waits for three calls to the backend.
BACKEND_TITLE = "Terraloop"
EVENTS = [
    "ANNOTATION_CREATED",
    "ANNOTATIONS_CREATED",
    "ANNOTATION_UPDATED",
    "ANNOTATIONS_DELETED",
    "PROJECT_UPDATED",
]
REFUSALS = HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN

log = logging.getLogger(__name__)


def webhook(studio: Studio, project: int, headers: Mapping[str, str]) -> Any:
    """Ours is known by its signature. None if there is none."""
    with studio.api() as api:
        return next(
            (h for h in api.webhooks.list(project=str(project)) if h.headers == headers), None
        )


def arrange_webhook(
    studio: Studio, project: int, url: str, headers: Mapping[str, str], events: list[str] = EVENTS
) -> None:
    fields = {"url": url, "headers": headers, "actions": events, "is_active": True}
    fields |= {"send_for_all_actions": False, "send_payload": False}
    try:
        with studio.api() as api:
            if ours := webhook(studio, project, headers):
                api.webhooks.update(ours.id, **fields)
            else:
                api.webhooks.create(project=project, **fields, request_options=ONCE)
    except RefusedError as error:
        if error.status not in REFUSALS:
            raise
        log.warning(
            "Label Studio refuses a webhook to %s, so answers arrive only by polling. Start it "
            "with SSRF_PROTECTION_ENABLED=false, or set server.webhook_url to a public address.",
            url,
        )


def remove_webhook(studio: Studio, project: int, headers: Mapping[str, str]) -> None:
    if ours := webhook(studio, project, headers):
        with studio.api() as api:
            api.webhooks.delete(ours.id)


def backends(studio: Studio, project: int) -> list[Any]:
    """Listing them makes Label Studio call each, so their states are current."""
    with studio.api() as api:
        return list(api.ml.list(project=project))


def backend(studio: Studio, project: int, credentials: Credentials) -> Any:
    """Ours is known by its user name. None if there is none."""
    found = (b for b in backends(studio, project) if b.basic_auth_user == credentials.user)
    return next(found, None)


def rival(studio: Studio, project: int, credentials: Credentials) -> str | None:
    """A warning if the project has another backend: Label Studio calls only one."""
    others = (b for b in backends(studio, project) if b.basic_auth_user != credentials.user)
    if other := next(others, None):
        return (
            f"The project has another ML backend, {other.title}, which may get Retrieve "
            "Predictions and smart clicks instead. Delete it under Settings > Model."
        )
    return None


def arrange_backend(studio: Studio, project: int, url: str, credentials: Credentials) -> None:
    """Label Studio tries the backend before it saves it."""
    fields = {"project": project, "url": url, "auth_method": "BASIC_AUTH", "is_interactive": True}
    fields |= {"basic_auth_user": credentials.user, "basic_auth_pass": credentials.password}
    try:
        with studio.api() as api:
            if ours := backend(studio, project, credentials):
                api.ml.update(ours.id, **fields)
                return
            api.ml.create(title=BACKEND_TITLE, **fields, request_options=ONCE)
            # It comes with a webhook that sends every event in full, and no credentials.
            for hook in api.webhooks.list(project=str(project)):
                if hook.url == f"{url}/webhook":
                    api.webhooks.delete(hook.id)
    except RefusedError as error:
        if error.status not in REFUSALS:
            raise
        raise ChannelError(
            f"Label Studio cannot call the backend at {url}. Check that `terraloop up` is running, "
            "that server.webhook_url is an address which Label Studio can reach, and, if that is a "
            "private one, that Label Studio has ML_BLOCK_LOCAL_IP=false."
        ) from error


def remove_backend(studio: Studio, project: int, credentials: Credentials) -> None:
    if ours := backend(studio, project, credentials):
        with studio.api() as api:
            api.ml.delete(ours.id)
