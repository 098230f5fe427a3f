"""The gallery, and each tile's page."""

from collections import Counter

from flask import Blueprint, Response, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Assignment, Entry, Label, Queue, Tile, Version
from campaign.states import Outcome, Role, Stage
from label_configs.question import Outline
from quality_plugins.accuracy import iou
from sync import appeals, gallery
from sync.views.sheets import is_patchwork
from sync.views.tiles import dates_of
from terraloop.console.context import admin, console, done, loop, row
from terraloop.console.tables import table

ANSWERS_SHOWN = 24

pages = Blueprint("tiles", __name__, url_prefix="/tiles")


@pages.get("")
def page() -> str:
    wanted, kind = _search(), loop().kind
    with loop().campaign.session() as session:
        asked = [
            question.name
            for question in reversed(kind.questions)
            if session.scalar(select(Entry.id).filter_by(question=question.name).limit(1))
        ]
        return render_template(
            "tiles.html",
            wanted=wanted,
            found=gallery.search(session, wanted),
            size=gallery.PAGE,
            query=wanted.model_dump(mode="json", exclude={"page"}, exclude_defaults=True),
            question=kind.question(wanted.question),
            is_drawn=isinstance(kind.question(wanted.question), Outline),
            classes=kind.classes.names,
            questions=asked,
            stages=list(Stage),
            roles=list(Role),
            author=session.get(Annotator, wanted.annotator) if wanted.annotator else None,
        )


@pages.get("/all.csv")
def listed() -> Response:
    columns = Tile.name, Entry.role, Entry.stage, Entry.answers, Label.source, Label.confidence
    rows = (
        _search().model_copy(update={"order": "name"}).narrowed(select(*columns).join(Entry.tile))
    )
    with loop().campaign.session() as session:
        found = session.execute(rows.outerjoin(Entry.label).order_by(Tile.name))
        return table("tiles", ["tile", "role", "stage", "answers", "source", "confidence"], found)


@pages.get("/<int:number>")
def tile(number: int) -> str:
    kind = loop().kind
    with loop().campaign.session() as session:
        entry = row(session, Entry, number)
        question, start = kind.question(entry.question), max(request.args.get("start", 0, int), 0)
        counted = select(Answer.id, Answer.outcome, Answer.choice).filter_by(entry_id=number)
        everyone = session.execute(counted.where(Answer.counts).order_by(Answer.annotator_id)).all()
        shown = [each.id for each in everyone[start : start + ANSWERS_SHOWN]]
        answers = queries.counted_answers(session, entry, Answer.id.in_(shown))
        holders = select(Queue).join(Assignment).options(joinedload(Queue.annotator))
        holders = holders.where(Assignment.entry_id == number)
        holders = holders.where(Assignment.delivery.in_(queries.OUTSTANDING))
        label, is_drawn = entry.label, isinstance(question, Outline)
        drawn = {answer.id: answer.value for answer in answers if answer.value is not None}
        return render_template(
            "tile.html",
            entry=entry,
            question=question,
            is_drawn=is_drawn,
            classes=kind.classes.names,
            dates=dates_of(entry.tile.scene),
            answers=answers,
            more=start + ANSWERS_SHOWN if everyone[start + ANSWERS_SHOWN :] else None,
            votes=Counter(each.choice for each in everyone if each.outcome == Outcome.ANSWERED),
            overlaps={n: iou(mask, label.value) for n, mask in drawn.items() if label and is_drawn},
            holders=[queue.annotator for queue in session.scalars(holders)],
            version=facts.LIVE_VERSION.get(session) if question == kind.learned else 0,
            is_main=question == kind.learned,
            scene=0 if is_patchwork(loop(), session) else entry.tile.scene_id,
        )


@pages.get("/<int:number>/guess/<int:version>")
def guess(number: int, version: int) -> str:
    """What a classifier says of a chip. It may have to be loaded, so the page does not wait."""
    with loop().campaign.session() as session:
        entry, version = row(session, Entry, number), row(session, Version, version).id
        said = console().models.predict(loop(), version, [entry]) or abort(404)
    chances = zip(said[0][1].probability.mean(axis=(1, 2)), loop().kind.classes.names, strict=True)
    return render_template("guess.html", chances=sorted(chances, reverse=True)[:4])


@pages.post(f"/<int:number>/<any({', '.join(appeals.ACTIONS)}):action>")
def act(number: int, action: str) -> ResponseReturnValue:
    with loop().campaign.session() as session:
        row(session, Entry, number)
    return done(admin().act_on_tile(number, action), url_for(".tile", number=number))


def _search() -> gallery.Search:
    given = {"question": loop().kind.learned.name} | {n: v for n, v in request.args.items() if v}
    try:
        wanted = gallery.Search.model_validate(given)
    except ValidationError as error:
        abort(400, f"The search has a wrong {error.errors()[0]['loc'][0]}. Start it again.")
    return wanted if loop().kind.asks(wanted.question) else abort(404)
