"""An annotator's own page.

Nothing on it tells gold from work: it counts both alike, shows no score and no count of labels,
and its points move only in rounds.
"""

from flask import Blueprint, render_template, session
from sqlalchemy import select

from campaign.schema import Annotator, Queue
from sync import conduct
from sync.channels.projects import project_id
from sync.chips.teaching import leaderboard
from terraloop.console.context import ADMIN, console, row

LEADERS = 10

pages = Blueprint("own", __name__)


@pages.get("/me")
def page() -> str:
    return _page(session["who"] if session["who"] != ADMIN else None)


@pages.get("/annotators/<int:number>/own")
def preview(number: int) -> str:
    """For the admin."""
    with console().home.campaign.session() as database:
        return _page(row(database, Annotator, number).email)


def _page(email: str | None) -> str:
    loop, studio = console().home, console().addresses.studio_browser_url
    with loop.campaign.session() as database:
        person = database.scalar(select(Annotator).filter_by(email=email))
        if person is None:
            return render_template("own.html", person=None)
        theirs = select(Queue).filter_by(annotator_id=person.id).order_by(Queue.id)
        queues = {
            loop.kind.form(queue.question).title: f"{studio}/projects/{project_id(queue.address)}"
            for queue in database.scalars(theirs)
            if queue.address
        }
        answers = conduct.answers_by_person(database)
        ranked = list(enumerate(leaderboard(database), 1))
        return render_template(
            "own.html",
            person=person,
            queues=queues,
            studio=studio,
            answers=answers.get(person.id, 0),
            by_all=sum(answers.values()),
            round=None
            if loop.kind.rules_of(loop.kind.learned.name).tells_verdicts
            else conduct.ROUND,
            place=next((place for place, each in ranked if each is person), None),
            ranked=len(ranked),
            leaders=[(n, each) for n, each in ranked if n <= LEADERS or each is person],
        )
