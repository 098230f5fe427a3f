"""`export`, `area` and `triage`: what a campaign has found."""

from collections import Counter
from dataclasses import asdict
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
    from sync.loop import Loop

Scenes = Annotated[
    list[str] | None, typer.Option("--scene", help="Only this scene. It can be repeated.")
]
POINTS = 400


class Format(StrEnum):
    TRAINING = auto()
    COCO = auto()
    GEOTIFF = auto()
    GPKG = auto()
    GEOJSON = auto()
    SHAPEFILE = auto()
    CSV = auto()


SUFFIXES = {
    Format.GEOTIFF: ".tif",
    Format.GPKG: ".gpkg",
    Format.GEOJSON: ".geojson",
    Format.SHAPEFILE: ".shp",
    Format.CSV: ".csv",
}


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
    suffix = out.suffix.lower().replace(".tiff", ".tif")
    named = next((each for each, ending in SUFFIXES.items() if ending == suffix), None)
    if form and named and form != named:
        raise UsageError(f"{out} is not named like {form}. Change its ending, or leave it off.")
    form, loop = form or named or Format.TRAINING, open_loop(context)
    if form in SUFFIXES and form != Format.GEOTIFF and loop.settings.kind in ("chips", "photos"):
        path = out if named else out / f"{loop.settings.kind}{SUFFIXES[form]}"
        print_figures(_export_rows(loop, path), as_json)
    elif form in SUFFIXES:
        is_file = named or form == Format.GEOTIFF
        path = out if is_file else out / f"map{SUFFIXES[form]}"
        print_figures(_export_map(loop, path, not named, scene or [], min_area), as_json)
    elif scene or min_area:
        raise UsageError("--scene and --min-area are for maps. Leave them off, or name a .gpkg.")
    else:
        print_figures(_export_training(loop, out, coco=form == Format.COCO), as_json)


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
    from terraloop.serving.job_queue import wake_sync

    loop = open_loop(context)
    report = area.report(loop)
    if report and not new and (points or scene):
        raise UsageError("A sample has been drawn already. To replace it, add --new.")
    if report is None or new:
        with progress_bar("Mapping") as progress:
            area.draw(loop, points or POINTS, scene or [], progress)
        wake_sync(loop.campaign)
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


def _export_training(loop: "Loop", folder: Path, *, coco: bool) -> dict[str, object]:
    from sync.export import export

    with progress_bar("Exporting") as progress:
        manifest = export(loop, folder, progress, coco=coco)
    splits = Counter(tile.split for tile in manifest.tiles.values())
    figures = {"folder": folder, "train": splits["train"], "val": splits["val"]}
    choices = {"choices": sum(map(len, manifest.choices.values()))} if manifest.choices else {}
    if not (manifest.tiles or any(choices.values())):
        console(stderr=True).print(
            "There are no labels yet. Export again once people have answered."
        )
    return figures | choices | {"left_out_for_overlap": manifest.overlapping}


def _export_rows(loop: "Loop", path: Path) -> dict[str, object]:
    from imagery.features import write_features
    from sync.chips import results
    from sync.photos import sites

    with progress_bar("Exporting") as progress:
        features = results.features(loop) if loop.kind.verifies else sites.features(loop, progress)
    write_features(path, features)
    return {"output": path, "rows": len(features)}


def _export_map(
    loop: "Loop", path: Path, is_folder: bool, names: list[str], least_area: float
) -> dict[str, object]:
    from imagery.map_outputs import Output
    from sync.maps import campaign_maps, imagery_files, scenes_named

    output = Output(path, is_folder, least_area)
    with loop.campaign.session() as session, progress_bar("Mapping") as progress:
        scenes = scenes_named(session, names)
        if len(scenes) > 1 and not (is_folder or output.is_vector):
            raise UsageError(
                f"There are {len(scenes)} scenes, and a raster holds one. "
                "Choose it with --scene, or name a folder with --format geotiff."
            )
        output.check_spares(imagery_files(loop, session), [scene.name for scene in scenes])
        return {"output": path, **output.save(campaign_maps(loop, session, scenes, progress))}


def _print_area(report: "AreaReport") -> None:
    if report.maps:
        print(f"Sample {report.sample}, of the maps in {report.maps} by version {report.version}.")
    print(f"{report.labelled} of its {report.points} points have a label.")
    if report.waiting:
        print(f'{report.waiting} wait for an answer, in the "{report.project}" projects.')
    if report.estimate is None:
        print("Run this again for the figures, once people have answered.")
        return

    classes = report.estimate.classes
    whole = sum(each.mapped for each in classes)
    digits = 2 if whole < 1000 else 1 if whole < 10_000 else 0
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
