"""A tile's imagery, and the overlays that pages lay on it."""

from flask import Blueprint, Response, abort, request
from PIL import Image

from campaign import queries
from campaign.schema import Answer, Entry, Version
from imagery import overlays
from imagery.masks import Mask
from sync.views import tiles
from sync.views.pyramid import encoded
from terraloop.console.context import console, loop, row

THUMBNAIL = 320, 320

pages = Blueprint("pictures", __name__, url_prefix="/pictures")


@pages.get("/<int:entry>/date/<int:date>")
def imagery(entry: int, date: int) -> Response:
    with loop().campaign.session() as session:
        found = row(session, Entry, entry)
        if date >= len(found.tile.scene.dates):
            abort(404)
    reply = _picture(tiles.picture(loop(), found, date), exact=False)
    reply.headers["Cache-Control"] = "private, max-age=3600"
    return reply


@pages.get("/<int:entry>/label")
def label(entry: int) -> Response:
    with loop().campaign.session() as session:
        found = row(session, Entry, entry)
        return _picture(tiles.labelled(loop(), found, (found.label or abort(404)).value))


@pages.get("/<int:entry>/disagreement")
def disagreement(entry: int) -> Response:
    with loop().campaign.session() as session:
        answers = queries.counted_answers(session, row(session, Entry, entry))
    masks = [answer.value for answer in answers if answer.value is not None]
    return _picture(overlays.disagreement(masks or abort(404)))


@pages.get("/<int:entry>/model/<int:version>")
def model(entry: int, version: int) -> Response:
    with loop().campaign.session() as session:
        found = row(session, Entry, entry)
        said = console().models.predict(loop(), row(session, Version, version).id, [found])
        return _drawing((said or abort(404))[0][1].mask, found)


@pages.get("/answers/<int:number>")
def answer(number: int) -> Response:
    with loop().campaign.session() as session:
        found = row(session, Answer, number)
        mask = abort(404) if found.value is None else found.value
        return _drawing(mask, row(session, Entry, found.entry_id))


def _drawing(mask: Mask, entry: Entry) -> Response:
    """As it is or, with `?mistakes`, against the tile's label."""
    if "mistakes" in request.args and entry.label:
        return _picture(overlays.mistakes(mask, entry.label.value))
    return _picture(tiles.drawing(loop(), mask))


def _picture(picture: Image.Image, *, exact: bool = True) -> Response:
    if "small" in request.args:
        picture.thumbnail(THUMBNAIL)
    return Response(encoded(picture, exact=exact), mimetype="image/webp")
