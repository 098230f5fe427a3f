"""The Flask app, on Waitress."""

import logging
from functools import partial

import waitress
from flask import Flask

from imagery.errors import ImageryError
from ml_backend.routes import create_blueprint
from sync.loop import Loop
from sync.tiles import picture
from terraloop.serving.addresses import Addresses
from terraloop.serving.job_queue import JobQueue

THREADS = 8
LARGEST_REQUEST = 2**20  # Bytes. A webhook is a few dozen.

log = logging.getLogger(__name__)


def create_app(loop: Loop) -> Flask:
    jobs = JobQueue(loop.campaign, "sync")
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(
        create_blueprint(
            loop.campaign.secrets.signing_key, partial(picture, loop), partial(jobs.wake, "sync")
        )
    )

    @app.errorhandler(ImageryError)
    def unreadable(error: ImageryError) -> tuple[str, int]:
        log.error("%s", error)
        return "This image cannot be read. Skip the task, and tell your admin.", 503

    return app


def serve(loop: Loop, addresses: Addresses) -> None:
    listener = addresses.listen(addresses.port, "--port")
    addresses.remember(loop.campaign)
    waitress.serve(
        create_app(loop), sockets=[listener], threads=THREADS, max_request_body_size=LARGEST_REQUEST
    )
