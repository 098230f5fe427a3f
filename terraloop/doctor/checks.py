"""The checks that personal queues and attached projects share.

Each returns what it found, or None if there is nothing to try yet, or raises with the remedy.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from campaign.folder import Campaign
from ml_backend.links import Hook, Links
from sync.channels import hooks
from sync.channels.studio import Studio
from sync.channels.team_project import TeamProject
from terraloop.errors import EXPECTED_ERRORS, UsageError, one_line
from terraloop.serving.addresses import Addresses
from terraloop.serving.connection import LOOPBACK
from terraloop.serving.job_queue import heard

SECONDS = 5
REACH = "Set server.webhook_url to an address of the backend that Label Studio can reach"


@dataclass(frozen=True)
class Finding:
    subject: str
    check: str
    ok: bool | None  # None if there is nothing to try yet.
    detail: str


def run(subject: str, name: str, check: Callable[[], str | None]) -> Finding:
    try:
        found = check()
    except EXPECTED_ERRORS as error:
        return Finding(subject, name, False, one_line(error))
    return Finding(subject, name, True if found else None, found or "There is nothing to try yet.")


def token_works(studio: Studio) -> str:
    return f"{studio.url} accepts it, and has {len(studio.emails())} members."


def backend_answers(addresses: Addresses) -> str:
    url, credentials = addresses.links.browser_url, addresses.links.credentials
    try:
        reply = get(f"{url}/health", auth=(credentials.user, credentials.password))
    except httpx.HTTPError as error:
        raise UsageError(
            f"Nothing answers at {url}. Start `terraloop up`, or correct server.backend_url."
        ) from error
    if not reply.is_success:
        raise UsageError(f"{url} is not this campaign's backend. Give `up` a --port of its own.")
    return f"It answers at {url}."


def studio_reaches_backend(studio: Studio, project: int, links: Links) -> str:
    backend = hooks.backend(studio, project, links.credentials)
    if backend is None:
        raise UsageError(
            f"Project {project} has no ML backend of this campaign's. {REACH}, start Label Studio "
            "with ML_BLOCK_LOCAL_IP=false if that is a private one, and attach or start again."
        )
    if backend.state in ("DI", "ER"):
        raise UsageError(
            f"Label Studio cannot use the backend at {backend.url}. {REACH}, and attach again."
        )
    if warning := hooks.rival(studio, project, links.credentials):
        raise UsageError(warning)
    return f"It calls {backend.url}."


def webhook_arrives(
    home: Campaign, remote: TeamProject, links: Links, hook: Hook, number: int
) -> str:
    """An update that changes nothing makes Label Studio send one."""
    ours = hooks.webhook(remote.studio, remote.id, links.webhook_headers(hook, number))
    if not (ours and ours.is_active):
        raise UsageError(
            "Terraloop's webhook is missing or off, so answers arrive only by polling. If the "
            "backend's address is private, start Label Studio with SSRF_PROTECTION_ENABLED=false. "
            "Then attach or start again."
        )
    (mark := heard(home, hook, number)).unlink(missing_ok=True)
    remote.touch()
    deadline = time.monotonic() + SECONDS
    while not mark.exists():
        if time.monotonic() > deadline:
            raise UsageError(f"A webhook to {ours.url} did not arrive. {REACH}.")
        time.sleep(0.05)
    return f"One arrived at {ours.url}."


def browsers_may_load(reply: httpx.Response, studio_url: str, remedy: str) -> None:
    """`reply` is to a request with Label Studio's origin. The editor reads images into a canvas."""
    url, page = reply.url, httpx.URL(studio_url)
    if url.host in LOOPBACK and page.host not in LOOPBACK:
        raise UsageError(f"Images are at {url.host}, which other machines cannot reach. {remedy}")
    if (page.scheme, url.scheme) == ("https", "http") and url.host not in LOOPBACK:
        raise UsageError(f"Browsers block images from http://{url.host} on an https page. {remedy}")
    if reply.headers.get("Access-Control-Allow-Origin") not in ("*", origin(studio_url)):
        raise UsageError(
            f"{url.netloc.decode()} sends no CORS header, so the editor cannot show its images. "
            f"Have it send Access-Control-Allow-Origin: {origin(studio_url)}."
        )


def origin(url: str) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def get(url: str, auth: tuple[str, str] | None = None, page: str = "") -> httpx.Response:
    """As a browser on `page` would. The shell's proxy is not for this machine."""
    is_here, headers = httpx.URL(url).host in LOOPBACK, {"Origin": origin(page)} if page else {}
    return httpx.get(url, auth=auth, headers=headers, timeout=SECONDS, trust_env=not is_here)
