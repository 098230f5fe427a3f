"""`predict`, `detect` and `polygons`: from files to maps, without a campaign."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from terraloop.commands.context import AoiOption, LeastArea
from terraloop.commands.output import JsonFlag, print_figures, print_shifts, progress_bar, tracked
from terraloop.errors import UsageError

if TYPE_CHECKING:
    from imagery.map_outputs import Output
    from imagery.matching import Match
    from imagery.registration import Shift
    from ml_backend.learner import Model

Imagery = Annotated[list[str], typer.Argument(help="BEFORE AFTER, as files, folders or URLs.")]
Target = Annotated[
    Path, typer.Option("-o", "--output", help="A .tif, .png, .gpkg, .geojson, .shp or folder.")
]
Align = Annotated[bool, typer.Option(help="Co-register the later date to the earlier.")]


def predict(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    imagery: Imagery,
    output: Target,
    aoi: AoiOption = None,
    min_area: LeastArea = 0,
    align: Align = True,
    as_json: JsonFlag = False,
) -> None:
    """Map with a model. If it is stopped, the same command carries on."""
    from imagery.matching import match
    from ml_backend.segmentation import Segmentation
    from sync.predicting import Predicting

    if (loaded := Segmentation().load(model)).record.recipe.classifies:
        print_figures(_classify(loaded, imagery, output), as_json)
        return
    matches = match(imagery)
    target = _output(output, matches, [model, *imagery], min_area)
    predicting = Predicting(loaded, model, matches, aoi, align=align)
    with progress_bar("Mapping") as progress:
        saved = predicting.save(target, progress)
    _report({"output": output, **saved}, predicting.shifts, as_json)


def detect(
    imagery: Imagery,
    output: Target,
    tiles: Annotated[
        Path | None, typer.Option(help="Also rank the tiles, in a .csv, .gpkg, .geojson or .shp.")
    ] = None,
    aoi: AoiOption = None,
    min_area: LeastArea = 0,
    align: Align = True,
    as_json: JsonFlag = False,
) -> None:
    """Map change of any kind, with no model and no labels."""
    from imagery.features import check_features_path, write_features
    from imagery.matching import match
    from sync.detection import Detection

    if len(imagery) != 2:
        raise UsageError(f"Change takes two dates, not {len(imagery)}. Give BEFORE and AFTER.")
    if tiles:
        check_features_path(tiles)
    matches = match(imagery)
    target = _output(output, matches, imagery, min_area)
    detection = Detection(matches, aoi, align=align, ranks=bool(tiles))
    with progress_bar("Comparing") as progress:
        saved = target.save(detection.maps(progress))
    if tiles:
        write_features(tiles, detection.ranked_tiles())
    _report({"output": output, **saved}, detection.shifts, as_json)


def polygons(
    source: Annotated[Path, typer.Argument(metavar="MAP", help="A map, or any mask.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .gpkg, .geojson or .shp.")],
    min_area: LeastArea = 0,
    as_json: JsonFlag = False,
) -> None:
    """Outline a map's objects, each with its class, confidence and true area."""
    from imagery.layers import driver_of
    from imagery.map_reading import open_map
    from imagery.pixel_areas import HECTARE
    from imagery.polygon_files import write_polygons
    from imagery.polygons import polygons_of

    driver_of(output)
    with progress_bar("Outlining") as progress, open_map(source) as file:
        found = polygons_of(file, min_area, progress)
    write_polygons(output, {source.stem: found})
    area = float(found.area.sum())
    total = {"hectares": area / HECTARE} if found.grid.is_on_earth else {"pixels": int(area)}
    print_figures({"output": output, "polygons": len(found.shapes), **total}, as_json)


def _classify(model: "Model", sources: Sequence[str], output: Path) -> dict[str, object]:
    from imagery.finding import find
    from imagery.scene import Pixels, open_scene
    from imagery.tables import write_table

    if output.suffix.lower() != ".csv":
        raise UsageError(f"This model gives each chip one class. Name a .csv file, not {output}.")
    chips = [named for source in sources for named in find(source, deep=True)]

    def read() -> Iterator[Pixels]:
        for _, acquisition in tracked(chips, "Classifying"):
            with open_scene([acquisition]) as scene:
                yield scene.read()

    rows = [
        (name, model.record.legend[said.probability.argmax()], float(said.probability.max()))
        for (name, _), said in zip(chips, model.predict(read()), strict=True)
    ]
    write_table(output, ["task", "label", "confidence"], rows)
    return {"output": output, "chips": len(rows)}


def _output(
    path: Path, matches: Sequence["Match"], inputs: Sequence[str | Path], least_area: float
) -> "Output":
    from imagery.map_outputs import Output

    output = Output(path, matches[0].by_stem or path.is_dir(), least_area)
    files = (file for found in matches for date in found.dates for file in date.files)
    output.check_spares([*inputs, *files], [found.name for found in matches])
    return output


def _report(
    figures: Mapping[str, object], shifts: Mapping[str, "Shift | None"], as_json: bool
) -> None:
    print_figures({**figures, "shifts": shifts} if as_json else figures, as_json)
    if not as_json:
        print_shifts(shifts)
