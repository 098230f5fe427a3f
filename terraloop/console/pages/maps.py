"""A scene under a swipe, with layers."""

from threading import Lock

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import facts
from campaign.schema import Scene, Tile
from sync.views import layers, pyramid, tiles
from sync.views.pyramid import Cell, Pyramid
from sync.views.sheets import Sheet, is_patchwork
from terraloop.console.context import LARGEST_ID, console, loop, row

ALL_TILES = 0  # In place of a scene's id.
SCENES_LISTED = 200
PREDICTED = "prediction", "uncertainty"

pages = Blueprint("maps", __name__, url_prefix="/map")


@pages.get("")
def page() -> str:
    with loop().campaign.session() as session:
        has_tiles = Scene.id.in_(select(Tile.scene_id))
        listed = select(Scene).where(~Scene.is_layer, has_tiles).order_by(Scene.id)
        is_cut = is_patchwork(loop(), session)
        scenes = session.scalars(listed.limit(1 if is_cut else SCENES_LISTED)).all()
        if not scenes:
            return render_template("map.html", sheet=None)
        number = request.args.get("scene", ALL_TILES if is_cut else scenes[0].id, type=int)
        sheet = _sheet(session, number)
        tile = request.args.get("tile", type=int)
        place = select(sheet.left, sheet.top, Tile.width, Tile.height).where(Tile.id == tile)
        return render_template(
            "map.html",
            sheet=sheet,
            number=number,
            scenes=[] if is_cut else list(dict.fromkeys([*scenes, sheet.scene])),
            dates=tiles.dates_of(sheet.scene or scenes[0]),
            focus=session.execute(place).first() if 0 < (tile or 0) <= LARGEST_ID else None,
            side=pyramid.SIDE,
            top_level=pyramid.top_level(sheet),
            version=facts.LIVE_VERSION.get(session),
            legend=list(zip(loop().kind.classes.names, tiles.colours(loop()), strict=True))[
                loop().kind.draws :
            ],
            statuses=layers.STATUS_COLOURS,
        )


@pages.get("/<int:scene>/tile")
def tile_at(scene: int) -> ResponseReturnValue:
    x, y = (min(max(request.args.get(n, 0, type=int), -1), LARGEST_ID // 2) for n in "xy")
    with loop().campaign.session() as session:
        entry = _sheet(session, scene).entry_at(session, x, y)
    if entry is None:
        flash("There is no tile there. Tile status shows where they are.", "problem")
        return redirect(url_for(".page", scene=scene))
    return redirect(url_for("console.tiles.tile", number=entry))


@pages.get("/<int:scene>/<name>/<int(max=20):level>/<int:column>/<int:row>")
def cell(scene: int, name: str, level: int, column: int, row: int) -> Response:
    """Status 202 says that asking again will give more of it."""
    wanted, campaign = Cell(level, column, row), loop().campaign
    with campaign.session() as session:
        if not wanted.is_on(sheet := _sheet(session, scene)):
            abort(404)
        if name == "status":
            drawn = layers.status(session, sheet, wanted.window, 1 << level)
            return Response(pyramid.encoded(drawn, exact=True), mimetype="image/webp")
        source, names = _source(session, sheet, name)
        folder = campaign.cache("console", str(scene), str(level))
        with console().drawing.setdefault(names[0], Lock()):
            content, is_complete = Pyramid(sheet, source, names, folder).get(wanted, name)
    return Response(content, 200 if is_complete else 202, mimetype="image/webp")


def _sheet(session: Session, scene: int) -> Sheet:
    return Sheet.of(loop(), session, None if scene == ALL_TILES else row(session, Scene, scene))


def _source(session: Session, sheet: Sheet, name: str) -> tuple[layers.Layers, tuple[str, ...]]:
    on = loop(), session, sheet
    if name == "labels":
        return layers.Labels(*on), (name,)
    if name in PREDICTED:
        version = facts.LIVE_VERSION.get(session)
        return layers.Predictions(*on, console().models, version), PREDICTED
    scene = sheet.scene or session.scalar(select(Scene).where(~Scene.is_layer).limit(1))
    dates = tuple(map(str, range(len(scene.dates) if scene else 0)))
    return (layers.Imagery(*on), dates) if name in dates else abort(404)
