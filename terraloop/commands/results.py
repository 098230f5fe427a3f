"""`export`, `area` and `triage`: what a campaign has found."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sync.formats import Format
from terraloop.commands.context import LeastArea, open_loop
from terraloop.commands.output import (
    JsonFlag,
    console,
    print_figures,
    print_json,
    print_table,
    progress_bar,
)
from terraloop.errors import UsageError

if TYPE_CHECKING:
    from quality_plugins.area import Figure
    from sync.area import AreaReport

Scenes = Annotated[
    list[str] | None, typer.Option("--scene", help="Only this scene. It can be repeated.")
]
POINTS = 400


def export(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(help="A folder, or a .tif, .gpkg, .geojson or .shp.")],
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="By default, as OUT ends."),
    ] = None,
    scene: Scenes = None,
    min_area: LeastArea = 0,
    as_json: JsonFlag = False,
) -> None:
    """Write training data, the map as rasters or polygons, or a table of chips or sites."""
    from sync import results

    with progress_bar("Exporting") as progress:
        figures = results.write(open_loop(context), out, form, scene or (), min_area, progress)
    if "train" in figures and not any(map(figures.get, ("train", "val", "choices"))):
        console(stderr=True).print(
            "There are no labels yet. Export again once people have answered."
        )
    print_figures(figures, as_json)


def area(
    context: typer.Context,
    new: Annotated[bool, typer.Option("--new", help="Map again and draw a new sample.")] = False,
    points: Annotated[
        int | None, typer.Option(min=1, max=100_000, help=f"In a new sample: {POINTS} by default.")
    ] = None,
    scene: Scenes = None,
    as_json: JsonFlag = False,
) -> None:
    """Have a random sample of the map labelled, and report hectares and accuracy from it."""
    from sync import area
    from terraloop.admin import Admin

    loop = open_loop(context)
    report = area.report(loop)
    if report and not new and (points or scene):
        raise UsageError("A sample has been drawn already. To replace it, add --new.")
    if report is None or new:
        with progress_bar("Mapping") as progress:
            area.draw(loop, points or POINTS, scene or [], progress)
        Admin(loop).did("Drew a sample for the area estimate.")
        report = area.report(loop)
    assert report is not None
    (print_json if as_json else _print_area)(report)


def triage(
    context: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="List the tiles in a .csv, .gpkg, .geojson or .shp."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how good the triage classifier is, and how much relevant change is still unseen."""
    from imagery.features import write_features
    from sync.triage import report

    loop = open_loop(context)
    found = report.report(loop)
    if output:
        write_features(output, report.listed(loop))
    if as_json:
        print_json(found)
        return
    figures: dict[str, object] = {
        "seen": found.seen,
        "relevant": found.relevant,
        "left": found.left,
    }
    if (scores := found.scores) and (unseen := found.relevant_unseen):
        figures["relevant_among_those"] = f"about {unseen.tiles} ({unseen.low} to {unseen.high})"
        figures |= {"classifier": found.classifier, **asdict(scores)}
        figures |= {f"F{beta}": value for beta, value in scores.f_beta.items()}
        del figures["f_beta"]
    print_figures(figures, as_json=False)
    if not found.scores:
        print("Scores and an estimate follow once there are five verdicts of each kind.")


def _print_area(report: "AreaReport") -> None:
    if report.maps:
        print(f"Sample {report.sample}, of the maps in {report.maps} by version {report.version}.")
    print(f"{report.labelled} of its {report.points} points have a label.")
    if report.waiting:
        print(f'{report.waiting} wait for an answer, in the "{report.project}" projects.')
    if report.stalled:
        print(f"{report.stalled} need more people than there are. `terraloop status` says whom.")
    if report.estimate is None:
        print("Run this again for the figures, once people have answered.")
        return

    classes, digits = report.estimate.classes, report.digits
    rows = [
        [
            name,
            f"{each.mapped:,.{digits}f}",
            _cell(each.area, digits),
            _cell(each.users_accuracy),
            _cell(each.producers_accuracy),
        ]
        for name, each in zip(report.legend, classes, strict=True)
    ]
    print()
    print_table(["class", "mapped", report.unit, "user's accuracy", "producer's accuracy"], rows)
    print(f"\nOverall accuracy is {_cell(report.estimate.overall_accuracy)}. Intervals are 95%.")


def _cell(figure: "Figure | None", digits: int = 3) -> str | None:
    if figure is None:
        return None
    value, low, high = (f"{x:,.{digits}f}" for x in (figure.value, figure.low, figure.high))
    return f"{value} ({low} to {high})"
