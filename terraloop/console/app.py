"""Putting the console on the backend's app."""

import logging
from contextlib import suppress
from datetime import timedelta
from typing import Any

from flask import Blueprint, Flask, flash, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from itsdangerous import BadSignature
from jinja2 import StrictUndefined
from werkzeug import Response
from werkzeug.exceptions import HTTPException, InternalServerError
from werkzeug.http import parse_cookie

from sync.attached.projects import Projects
from sync.loop import Loop
from terraloop.console import access, charts, passwords, spelling
from terraloop.console.context import ADMIN, Console, console, is_fetch, project
from terraloop.console.jobs import Jobs
from terraloop.console.pages import (
    activity,
    annotators,
    data,
    maps,
    models,
    overview,
    own,
    pictures,
    tiles,
)
from terraloop.errors import EXPECTED_ERRORS, one_line
from terraloop.serving.addresses import Addresses

PAGES = access, overview, maps, tiles, pictures, annotators, models, data, activity, own
SESSION = timedelta(hours=12)
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


def install(app: Flask, home: Loop, addresses: Addresses, projects: Projects) -> None:
    campaign = home.campaign
    app.extensions["console"] = Console(home, addresses, projects, Jobs(campaign))
    app.config.update(
        SECRET_KEY=passwords.cookie_key(campaign),
        # Browsers share cookies among the ports of a host, and so among campaigns.
        SESSION_COOKIE_NAME=f"terraloop-{campaign.secrets.campaign_id}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=addresses.links.browser_url.startswith("https:"),
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SESSION,
        WTF_CSRF_CHECK_DEFAULT=False,  # Label Studio's calls have credentials of their own.
        WTF_CSRF_SSL_STRICT=False,  # A proxy may not pass the host on.
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= spelling.FILTERS
    app.jinja_env.globals |= {"charts": charts, "link": _link, "zip": zip}
    forgery = CSRFProtect(app)

    site = Blueprint("console", __name__, static_folder="static", template_folder="templates")
    site.before_request(access.guard)
    site.before_request(forgery.protect)
    site.after_request(_harden)
    site.url_defaults(_keep_project)
    site.context_processor(_surroundings)
    site.register_error_handler(Exception, _failed)
    for module in PAGES:
        site.register_blueprint(module.pages)
    app.register_blueprint(site)


def warm_up(app: Flask) -> None:
    """Compile the templates and the overview's queries, which cost more than running them."""
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    with app.test_request_context("/"), suppress(*EXPECTED_ERRORS):
        overview.page()


def is_admin(app: Flask, cookies: str) -> bool:
    """From a Cookie header alone, before a request's body is read."""
    reader = SecureCookieSessionInterface().get_signing_serializer(app)
    cookie = parse_cookie(cookies).get(app.config["SESSION_COOKIE_NAME"], "")
    try:
        return bool(reader and reader.loads(cookie, SESSION.seconds).get("who") == ADMIN)
    except BadSignature:
        return False


def _link(endpoint: str, **values: Any) -> str:
    return url_for(f"console.{endpoint}", **values)


def _keep_project(endpoint: str, values: dict[str, Any]) -> None:
    if endpoint != "console.static" and not endpoint.startswith("console.access."):
        values.setdefault("project", project())


def _surroundings() -> dict[str, Any]:
    home = console().home.campaign
    return {
        "campaign": home.folder.name,
        "projects": home.projects(),
        "project": project(),
        "is_logged_in": session.get("who") == ADMIN,
        "section": (request.endpoint or "").split(".")[1],
    }


def _harden(reply: Response) -> Response:
    reply.headers.update(HEADERS)
    reply.headers.setdefault("Cache-Control", "no-store")
    return reply


def _failed(error: Exception) -> ResponseReturnValue:
    if isinstance(error, CSRFError):
        status, text = 400, "That form had expired, so nothing was done. Reload it, and try again."
    elif isinstance(error, HTTPException):
        status, text = error.code or 500, error.description or ""
    elif isinstance(error, EXPECTED_ERRORS):
        status, text = 422, one_line(error)
    else:
        log.error("The console failed on %s", request.endpoint, exc_info=error)
        status, text = InternalServerError.code, "Something broke. The backend's log has the cause."
    if status >= 422 and session.get("who") != ADMIN:
        text = "This page cannot be shown now. Try again, or tell your admin."
    if is_fetch():
        return text, status, {"Content-Type": "text/plain; charset=utf-8"}
    is_ours = (request.referrer or "").startswith(
        (request.url_root, f"{console().addresses.links.browser_url}/")
    )
    if status == 422 and request.method == "POST" and is_ours:
        flash(text[:1000], "problem")
        return redirect(request.referrer, 303)
    return render_template("failed.html", status=status, text=text), status
