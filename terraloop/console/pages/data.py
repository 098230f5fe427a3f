"""Imagery and masks in, and exports and the area report out."""

import secrets
from typing import Any

from flask import Blueprint, Response, abort, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, ValidationError
from sqlalchemy import func, select

from campaign import facts
from campaign.activity import Job
from campaign.schema import Scene
from sync import area, results
from sync.formats import Format
from sync.kinds.kind import AREA, TRIAGE
from terraloop.console import errands, jobs, uploads
from terraloop.console.context import admin, console, done, loop, project, row
from terraloop.console.tables import table
from terraloop.errors import UsageError

JOBS_LISTED = 6
EXPORTS = {
    Format.GEOTIFF: ("Map as GeoTIFF", "Labels where there are any, and the model elsewhere."),
    Format.GPKG: ("GeoPackage", "For QGIS and ArcGIS."),
    Format.GEOJSON: ("GeoJSON", "For web maps."),
    Format.SHAPEFILE: ("Shapefile", "For older tools."),
    Format.CSV: ("Table", "A row for each chip or site."),
    Format.TRAINING: ("Training data", "Source pixels and labels, with a manifest."),
    Format.COCO: ("COCO", "The training data, with COCO files."),
}

pages = Blueprint("data", __name__, url_prefix="/data")


@pages.get("")
def page() -> str:
    kind, settings = loop().kind, loop().settings
    with loop().campaign.session() as session:
        scenes = session.scalar(select(func.count()).where(~Scene.is_layer))
        version = facts.LIVE_VERSION.get(session)
    with console().home.campaign.session() as session:
        recent = session.scalars(select(Job).order_by(Job.id.desc()).limit(JOBS_LISTED)).all()
    offered = results.formats_of(loop())
    return render_template(
        "data.html",
        fields={name: uploads.FIELDS[name] for name in kind.inputs},
        scenes=scenes,
        version=version,
        upload=secrets.token_hex(16),
        slice=uploads.SLICE,
        exports={form: about for form, about in EXPORTS.items() if form in offered},
        has_polygons=kind.draws and Format.CSV not in offered,
        has_triage=kind.asks(TRIAGE) and settings.triage.enabled,
        can_sample=kind.asks(AREA),
        report=area.report(loop()),
        jobs=recent,
    )


@pages.put("/uploads/<upload>")
def receive(upload: str) -> ResponseReturnValue:
    start, size = (max(request.args.get(name, 0, type=int), 0) for name in ("start", "size"))
    name, content = request.args.get("name", ""), request.get_data()
    uploads.receive(console().home.campaign, upload, name, start, size, content)
    return "", 204


@pages.post("/add")
def add() -> ResponseReturnValue:
    errand = _filled(errands.Add)
    if not uploads.has_arrived(console().home.campaign, errand.upload):
        raise UsageError("No file has arrived. Choose some, with JavaScript on.")
    return _ask("Add imagery and masks", errand)


@pages.post("/export")
def export() -> ResponseReturnValue:
    errand = _filled(errands.Export)
    if errand.form not in (Format.GPKG, Format.GEOJSON, Format.SHAPEFILE):
        errand = errand.model_copy(update={"least_area": 0})
    return _ask(f"Export: {EXPORTS[errand.form][0]}", errand)


@pages.post("/triage")
def triage() -> ResponseReturnValue:
    return _ask("Export: Triage list", _filled(errands.ListTriage))


@pages.post("/area")
def draw_sample() -> ResponseReturnValue:
    return _ask("Draw an area sample", _filled(errands.DrawSample))


@pages.get("/area.csv")
def area_table() -> Response:
    report = area.report(loop())
    if not (report and report.estimate):
        raise UsageError("There is no estimate yet. Draw a sample, and have people answer it.")
    figures = report.unit, "users_accuracy", "producers_accuracy"
    header = ["class", "mapped", *(f + end for f in figures for end in ("", "_low", "_high"))]
    rows = (
        [name, each.mapped]
        + [
            figure and getattr(figure, part)
            for figure in (each.area, each.users_accuracy, each.producers_accuracy)
            for part in ("value", "low", "high")
        ]
        for name, each in zip(report.legend, report.estimate.classes, strict=True)
    )
    return table("area", header, rows)


@pages.get("/downloads/<int:job>")
def download(job: int) -> Response:
    home = console().home.campaign
    with home.session() as session:
        name = row(session, Job, job).file or abort(404, "It is no longer kept. Export it again.")
    return send_file(jobs.folder_of(home, job) / name, as_attachment=True)


def _filled(errand: type[BaseModel]) -> Any:
    given = {name: value for name, value in request.form.items() if value}
    try:
        return errand.model_validate(given | {"project": project()})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"Correct {first['loc'][0]}: {first['msg']}.") from error


def _ask(title: str, errand: errands.Errand) -> ResponseReturnValue:
    console().jobs.ask(title, errand)
    return done(admin().did(f"Started: {title}."), url_for(".page"))
