"""The model's versions, and the training that is under way."""

from flask import Blueprint, Response, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import contains_eager, joinedload

from campaign import facts
from campaign.schema import Entry, Label, Version
from campaign.states import Role
from imagery.masks import has_objects
from ml_backend.recipe import Record
from sync import learning, versions
from sync.errors import SyncError
from terraloop.console.context import admin, done, loop, row

LISTED = 50
COMPARED = 12

pages = Blueprint("models", __name__, url_prefix="/models")


@pages.get("")
def page() -> str:
    campaign = loop().campaign
    with campaign.session() as session:
        known = learning.versions(session, campaign.settings)[::-1]
        live = next((version for version in known if version.live), None)
        shown = known if "all" in request.args else known[:LISTED]
        number = request.args.get("version", live.number if live else 0, type=int)
        chosen = row(session, Version, number) if number else None
        running = learning.under_way(campaign)
        return render_template(
            "models.html",
            versions=[*shown, *[live] * (live is not None and live not in shown)],
            more=len(known) - len(shown),
            live=live,
            kept={v.number for v in known if campaign.model_path(v.number).exists()},
            earlier=facts.EARLIER_VERSIONS.get(session),
            running=running,
            is_asked=facts.TRAINING.get(session) is not None,
            number=number,
            record=Record(**chosen.record) if chosen else None,
        )


@pages.get("/compare")
def compare() -> str:
    with loop().campaign.session() as session:
        pair = [row(session, Version, request.args.get(n, 0, type=int)).id for n in "ab"]
        labelled = select(Entry).join(Entry.label)
        labelled = labelled.options(
            joinedload(Entry.tile), contains_eager(Entry.label).undefer(Label.value)
        )
        labelled = labelled.where(Entry.role == Role.VALIDATION)
        labelled = labelled.where(Entry.question == loop().kind.learned.name).order_by(Entry.id)
        entries = session.scalars(labelled).all()
        # Those with something in them tell the most.
        entries = sorted(entries, key=lambda e: not (e.label and has_objects(e.label.value)))
        start = max(request.args.get("start", 0, type=int), 0)
        return render_template(
            "compare.html",
            pair=pair,
            numbers=session.scalars(select(Version.id).order_by(Version.id.desc())).all(),
            entries=entries[start : start + COMPARED],
            start=start,
            size=COMPARED,
            total=len(entries),
            draws=loop().kind.draws,
            classes=loop().kind.classes.names,
        )


@pages.get("/<int:first>/against/<int:second>")
def scores(first: int, second: int) -> str:
    """Both have to be run on every validation tile, so the page does not wait for this."""
    with loop().campaign.session() as session:
        pair = [row(session, Version, number).id for number in (first, second)]
    return render_template("scores.html", pair=pair, found=versions.compare(loop(), *pair))


@pages.get("/<int:number>.safetensors")
def download(number: int) -> Response:
    with loop().campaign.session() as session:
        path = loop().campaign.model_path(row(session, Version, number).id)
    if not path.exists():
        raise SyncError(f"The weights of version {number} are no longer kept. Take a later one.")
    return send_file(path, as_attachment=True, download_name=f"version-{path.name}")


@pages.post("/train")
def train() -> ResponseReturnValue:
    return done(admin().train(), url_for(".page"))


@pages.post("/<int:number>/promote")
def promote(number: int) -> ResponseReturnValue:
    with loop().campaign.session() as session:
        row(session, Version, number)
    return done(admin().promote(number), url_for(".page"))


@pages.post("/rollback")
def roll_back() -> ResponseReturnValue:
    return done(admin().roll_back(), url_for(".page"))
