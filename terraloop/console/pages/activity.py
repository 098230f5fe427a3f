"""Jobs, failures, logins and what admins have done."""

from flask import Blueprint, Response, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Select, select

from campaign.activity import Event, Job, Topic
from sync.notes import problems
from terraloop.console.context import LARGEST_ID, admin, console, done, loop
from terraloop.console.tables import table
from terraloop.serving.pulse import pulses

LISTED, JOBS_LISTED = 50, 10
TOPICS = {
    "everything": list(Topic),
    "actions": [Topic.ACTION],
    "logins": [Topic.LOGIN, Topic.REFUSED],
    "failures": [Topic.FAILURE, Topic.RECOVERY],
}

pages = Blueprint("activity", __name__, url_prefix="/activity")


@pages.get("")
def page() -> str:
    before = min(max(request.args.get("before", LARGEST_ID, type=int), 0), LARGEST_ID)
    with loop().campaign.session() as session:
        failing = list(problems(session))
    with console().home.campaign.session() as session:
        events = session.scalars(_events().where(Event.id < before).limit(LISTED + 1)).all()
        return render_template(
            "activity.html",
            events=events[:LISTED],
            has_more=len(events) > LISTED,
            topics=TOPICS,
            workers=sorted(pulses(console().home.campaign), key=lambda pulse: pulse.name),
            chosen=request.args.get("show", "everything"),
            problems=dict.fromkeys([*failing, *problems(session)]),
            jobs=session.scalars(select(Job).order_by(Job.id.desc()).limit(JOBS_LISTED)).all(),
        )


@pages.get("/all.csv")
def listed() -> Response:
    with console().home.campaign.session() as session:
        rows = (
            (
                event.at.isoformat(timespec="seconds"),
                event.topic,
                event.actor,
                event.address,
                event.text,
            )
            for event in session.scalars(_events())
        )
        return table("activity", ["time", "topic", "who", "address", "what"], rows)


@pages.post("/deletions/<any(keep, retract):verdict>")
def settle_deletions(verdict: str) -> ResponseReturnValue:
    text = admin().settle_deletions(retract=verdict == "retract")
    return done(text, url_for("console.overview.page"))


def _events() -> Select[Event]:
    topics = TOPICS.get(request.args.get("show", "everything")) or abort(404)
    return select(Event).where(Event.topic.in_(topics)).order_by(Event.id.desc())
