"""The team, and each person on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from campaign.schema import Annotator
from quality_plugins.scoring import GoldScore
from sync import conduct, gallery, roster
from sync.conduct import Conduct
from terraloop.console.context import admin, console, done, loop, row
from terraloop.console.tables import table
from terraloop.decisions import DECISIONS
from terraloop.serving.connection import LOOPBACK, invite_link

MISTAKES = 8

pages = Blueprint("annotators", __name__, url_prefix="/annotators")


@dataclass(frozen=True)
class Person:
    status: roster.AnnotatorStatus
    conduct: Conduct

    @property
    def skill(self) -> tuple[float, float, float] | None:
        """IoU or accuracy, between the ends of its interval."""
        if isinstance(score := self.status.score, GoldScore):
            return score.iou_low, score.iou, score.iou_high
        return (score.accuracy_low, score.accuracy, score.accuracy_high) if score else None

    @property
    def published(self) -> GoldScore | None:
        """Only masks have K and a tier."""
        return self.status.score if isinstance(self.status.score, GoldScore) else None

    def cells(self) -> dict[str, object]:
        status, published = self.status, self.published
        return {
            "annotator": status.email,
            "state": status.state,
            "answers": status.answers,
            "points": status.points,
            "gold": status.score and status.score.tiles,
            **dict(zip(("low", "score", "high"), self.skill or [None] * 3, strict=True)),
            "k": published and published.k,
            "tier": published and published.tier,
            "with_gold": status.score and status.score.kappa,
            **self.conduct.model_dump(include={"with_others", "with_self", "seconds"}),
            "warning_signs": " ".join(sign.evidence for sign in status.warning_signs),
            "last_seen": status.last_active.isoformat(timespec="seconds"),
        }


ORDERS: dict[str, Callable[[Person], Any]] = {
    "attention": lambda p: (
        p.status.state == "not enrolled",
        not (p.status.warning_signs or p.status.state == "paused"),
        p.status.email,
    ),
    "score": lambda p: -p.skill[1] if p.skill else 1,
    "answers": lambda p: -p.status.answers,
    "seen": lambda p: -p.status.last_active.timestamp(),
}


@pages.get("")
def page() -> str:
    order = request.args.get("order", "attention")
    with loop().campaign.session() as session:
        team = sorted(_team(session), key=ORDERS.get(order) or abort(404))
    return render_template("annotators.html", team=team, order=order, draws=loop().kind.draws)


@pages.get("/all.csv")
def listed() -> Response:
    with loop().campaign.session() as session:
        rows = [person.cells() for person in _team(session)]
    return table("annotators", list(rows[0]) if rows else [], (each.values() for each in rows))


@pages.get("/<int:number>")
def annotator(number: int) -> str:
    kind = loop().kind
    with loop().campaign.session() as session:
        return render_template(
            "annotator.html",
            stored=row(session, Annotator, number),
            person=next(each for each in _team(session) if each.status.id == number),
            mistakes=gallery.mistakes(session, number, MISTAKES),
            draws=kind.draws,
            kind=kind,
        )


@pages.post(f"/<int:number>/<any({', '.join(DECISIONS)}):decision>")
def decide(number: int, decision: str) -> ResponseReturnValue:
    with loop().campaign.session() as session:
        email = row(session, Annotator, number).email
    return done(admin().decide(email, decision), url_for(".annotator", number=number))


@pages.post("/invite")
def invite() -> str:
    link = invite_link(console().home, console().addresses)
    admin().did("Took the invite link.")
    own, is_local = console().addresses.links.own_page, urlsplit(link).hostname in LOOPBACK
    return render_template("invite.html", invite=link, own=own, is_local=is_local)


def _team(session: Session) -> list[Person]:
    reviewed = conduct.REVIEW.get(session).people
    team = roster.annotators(session, reviewed)
    return [Person(status, reviewed.get(status.id) or Conduct()) for status in team]
