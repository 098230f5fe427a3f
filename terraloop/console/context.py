"""What every page is handed."""

from dataclasses import dataclass, field
from threading import Lock
from typing import TypeVar

from flask import abort, current_app, flash, g, redirect, request
from sqlalchemy.orm import Session
from werkzeug import Response

from sync.attached.projects import Projects
from sync.loop import Loop
from sync.views.tiles import Models
from terraloop.admin import Admin
from terraloop.console.jobs import Jobs
from terraloop.serving.addresses import Addresses

Row = TypeVar("Row")
ADMIN = "admin"
LARGEST_ID = 2**31 - 1


@dataclass(frozen=True)
class Console:
    home: Loop
    addresses: Addresses
    projects: Projects
    jobs: Jobs
    models: Models = field(default_factory=Models)
    logging_in: Lock = field(default_factory=Lock)
    drawing: dict[str, Lock] = field(default_factory=dict)  # By the layers of the map.


def console() -> Console:
    found: Console = current_app.extensions["console"]
    return found


def is_fetch() -> bool:
    """Whether a page's script asks, and so wants a sentence for an error and not a page."""
    return "X-Requested-With" in request.headers


def project() -> int | None:
    """The attached project that the page is about. Every link carries it on."""
    return request.args.get("project", type=int) or None


def loop() -> Loop:
    if "loop" not in g:
        served = (number := project()) and (console().projects.get(number) or abort(404))
        g.loop = served.loop if served else console().home
    found: Loop = g.loop
    return found


def admin() -> Admin:
    return Admin(loop(), ADMIN, request.remote_addr)


def row(session: Session, table: type[Row], number: int) -> Row:
    return (session.get(table, number) if number <= LARGEST_ID else None) or abort(404)


def done(text: str, url: str) -> Response:
    flash(text, "done")
    return redirect(url, 303)
