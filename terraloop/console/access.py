"""Who may see what. Every page is the admin's, unless it is named here."""

import hmac
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session
from werkzeug import Response

from campaign.activity import Event, Topic, note
from campaign.schema import Annotator
from sync.channels.forms import is_password_of
from sync.errors import ChannelError
from terraloop.console import passwords
from terraloop.console.context import ADMIN, console, is_fetch

OPEN = {"console.static", "console.access.login", "console.access.annotator_login"}
FOR_ANNOTATORS = {"console.own.page", "console.access.logout"}
WINDOW = timedelta(minutes=15)
# Wrong passwords in that time: for one name from one address, from one address, for one annotator.
TRIES, TRIES_FROM_ADDRESS, TRIES_FOR_ANNOTATOR = 5, 50, 25

pages = Blueprint("access", __name__)


def guard() -> Response | None:
    if request.endpoint in OPEN:
        return None
    if session.get("stamp") != passwords.stamp(console().home.campaign):
        session.pop("who", None)
    who, is_theirs = session.get("who"), request.endpoint in FOR_ANNOTATORS
    if who == ADMIN or (who and is_theirs):
        return None
    if request.method != "GET" or is_fetch():
        abort(401, "You are logged out. Reload the page, and log in again.")
    if is_theirs:
        return redirect(url_for("console.access.annotator_login"))
    if "text/html" in request.headers.get("Accept", ""):
        session["next"] = request.script_root + request.full_path.rstrip("?")[:1000]
    return redirect(url_for("console.access.login"))


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    campaign = console().home.campaign
    if passwords.is_ticket(campaign, request.args.get("ticket", "")):
        with campaign.session() as database:
            note(database, Topic.LOGIN, ADMIN, "Logged in by a ticket.", request.remote_addr)
        return _admit(ADMIN)
    if request.method != "POST":
        return _form()
    given = request.form.get("password", "").strip().encode()
    return _attempt(
        ADMIN, partial(hmac.compare_digest, given, passwords.current(campaign).encode())
    )


@pages.route("/me/login", methods=["GET", "POST"])
def annotator_login() -> ResponseReturnValue:
    """With their Label Studio account, so that they need no second one."""
    if request.method != "POST":
        return _form()
    email, password = (request.form.get(name, "") for name in ("email", "password"))
    email = email.strip().lower().replace("\0", "")
    campaign = console().home.campaign
    with campaign.session() as database:
        is_known = "@" in email and database.scalar(select(Annotator.id).filter_by(email=email))
    # Label Studio is asked about strangers too, or the time would tell who is on the team.
    check = partial(is_password_of, console().addresses.studio_url, email, password)
    return _attempt(email if is_known else passwords.stranger(campaign, email), check)


@pages.post("/logout")
def logout() -> Response:
    way_in = ".login" if session["who"] == ADMIN else ".annotator_login"
    session.clear()
    return redirect(url_for(way_in), 303)


def _attempt(name: str, is_right: Callable[[], bool]) -> ResponseReturnValue:
    """It counts as refused until it is known to be right, so that many at once gain nothing."""
    campaign = console().home.campaign
    with console().logging_in, campaign.session() as database:
        if _has_tried_too_often(database, name):
            return _form("Too many wrong passwords. Try again in 15 minutes.", 429)
        event = note(database, Topic.REFUSED, name, "Wrong password.", request.remote_addr)
    try:
        if not is_right():
            return _form(
                f"That {'password' if name == ADMIN else 'email or password'} is wrong.", 401
            )
    except ChannelError as error:
        with campaign.session() as database:
            database.delete(database.merge(event))
        return _form(str(error), 503)
    with campaign.session() as database:
        event.topic, event.text = Topic.LOGIN, "Logged in."
        database.merge(event)
    return _admit(name)


def _admit(name: str) -> Response:
    target = session.get("next") if name == ADMIN else url_for("console.own.page")
    session.clear()
    session.update(who=name, stamp=passwords.stamp(console().home.campaign))
    session.permanent = True
    return redirect(target or url_for("console.overview.page"), 303)


def _has_tried_too_often(database: Session, name: str) -> bool:
    """The admin's password cannot be guessed, so nobody else's tries lock the admin out."""

    def refused(*which: ColumnElement[bool]) -> int:
        lately = Event.topic == Topic.REFUSED, Event.at > datetime.now(UTC) - WINDOW
        return database.scalar(select(func.count()).where(*lately, *which)) or 0

    here, named = Event.address == request.remote_addr, Event.actor == name
    return refused(here, named) >= TRIES or (
        name != ADMIN
        and (refused(here) >= TRIES_FROM_ADDRESS or refused(named) >= TRIES_FOR_ANNOTATOR)
    )


def _form(problem: str = "", status: int = 200) -> ResponseReturnValue:
    if problem:
        flash(problem, "problem")
    is_admin = request.endpoint == "console.access.login"
    return render_template("login.html", is_admin=is_admin), status
