"""The Flask app, on Waitress."""

import gc
import logging
from collections.abc import Mapping
from importlib import import_module
from urllib.parse import urlsplit

from flask import Flask, Response, jsonify
from werkzeug.exceptions import HTTPException

from ml_backend import protocol, routes
from ml_backend.links import Hook
from sync.loop import Loop
from sync.pictures import picture
from terraloop.console import app as console
from terraloop.console.uploads import SLICE
from terraloop.errors import EXPECTED_ERRORS, one_line
from terraloop.serving import admission, metrics
from terraloop.serving.addresses import Addresses
from terraloop.serving.connection import projects_of
from terraloop.serving.job_queue import JobQueue, heard
from terraloop.serving.model_server import ProjectsBackend, QueuesBackend

THREADS = 16  # An admin's browser takes six at most.

log = logging.getLogger(__name__)


def create_app(loop: Loop, addresses: Addresses, projects: ProjectsBackend) -> Flask:
    jobs, links = JobQueue(loop.campaign, "sync"), addresses.links

    def wake(hook: Hook, number: int) -> None:
        jobs.wake("sync" if hook == "queue" else "project", number)
        heard(loop.campaign, hook, number).touch()

    def render(key: str, view: str) -> bytes | None:
        return picture(loop, key, view)

    app = Flask(__name__, static_folder=None)
    tiles = routes.create_blueprint(links, render, wake)
    own = protocol.create_blueprint("projects", links.credentials, projects)
    queues = protocol.create_blueprint(
        "queues", links.credentials, QueuesBackend(loop, projects.outliner)
    )
    for expected in EXPECTED_ERRORS:
        own.register_error_handler(expected, _refused)
        # What annotators get to see names no file of ours.
        for blueprint in (tiles, queues):
            blueprint.register_error_handler(expected, _unavailable)
    for blueprint, prefix in ((tiles, None), (own, None), (queues, "/queues")):
        app.register_blueprint(blueprint, url_prefix=prefix)
    app.register_blueprint(metrics.create_blueprint(loop.campaign))
    # Its own, or a look at an old version would take the live one out of memory.
    console.install(app, loop, addresses, projects_of(loop.campaign, addresses))
    app.register_error_handler(
        HTTPException, lambda error: ({"error": error.description}, error.code)
    )
    return app


def serve(loop: Loop, addresses: Addresses) -> None:
    projects = ProjectsBackend(loop, addresses)
    listener = addresses.listen(addresses.port, "--port")
    addresses.remember(loop.campaign)
    projects.keep_warm()
    app = create_app(loop, addresses, projects)
    console.warm_up(app)
    import_module("scipy.ndimage")  # Or the first pre-label would wait for it.
    gc.freeze()  # Or each full collection holds a request up for 0.2 s, to walk the libraries.

    def allowance(headers: Mapping[str, str]) -> int:
        if addresses.links.credentials.match(headers.get("AUTHORIZATION", "")):
            return protocol.LARGEST_REQUEST
        return 2 * SLICE if console.is_admin(app, headers.get("COOKIE", "")) else 0

    admission.create(app, listener, THREADS, allowance, **_behind_proxy(addresses)).run()


def _behind_proxy(addresses: Addresses) -> dict[str, object]:
    """Waitress has no TLS, so an https address is a proxy's, which says who is calling."""
    public = urlsplit(addresses.links.browser_url)
    trust = {"trusted_proxy": "*", "trusted_proxy_headers": "x-forwarded-for"}
    return {"url_prefix": public.path, **(trust if public.scheme == "https" else {})}


def _unavailable(error: Exception) -> tuple[str, int]:
    log.error("%s", error)
    return "This image cannot be read. Skip the task, and tell your admin.", 503


def _refused(error: Exception) -> Response:
    """Label Studio shows only the status line, so the reason goes there too."""
    log.error("%s", message := one_line(error))
    reply = jsonify(error=message)
    reply.status = f"422 {message.encode('ascii', 'replace').decode()[:400]}"
    return reply
