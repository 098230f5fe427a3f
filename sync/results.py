"""Writing what a campaign has found, in the form that is asked for."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from imagery.features import write_features
from imagery.map_outputs import Output
from ml_backend.progress import Progress, quietly
from sync.errors import SyncError
from sync.export import export
from sync.formats import SUFFIXES, Format
from sync.loop import Loop
from sync.maps import campaign_maps, imagery_files, scenes_named

Figures = dict[str, object]


def formats_of(loop: Loop) -> list[Format]:
    draws, has_rows = loop.kind.draws, loop.kind.table is not None
    offered = {Format.TRAINING: True, Format.COCO: draws, Format.GEOTIFF: draws}
    offered[Format.CSV] = has_rows
    return [form for form in Format if offered.get(form, draws or has_rows)]


def write(
    loop: Loop,
    out: Path,
    form: Format | None = None,
    scenes: Sequence[str] = (),
    least_area: float = 0,
    progress: Progress = quietly,
) -> Figures:
    """`out` is a folder, unless it ends as a format's files do."""
    suffix = out.suffix.lower().replace(".tiff", ".tif")
    named = next((each for each, ending in SUFFIXES.items() if ending == suffix), None)
    if form and named and form != named:
        raise SyncError(f"{out} is not named like {form}. Change its ending, or leave it off.")
    form = form or named or Format.TRAINING
    if form in SUFFIXES and form != Format.GEOTIFF and loop.kind.table:
        path = out if named else out / f"{loop.settings.kind}{SUFFIXES[form]}"
        write_features(path, rows := loop.kind.table(loop, progress))
        return {"output": path, "rows": len(rows)}
    if form in SUFFIXES:
        path = out if named or form == Format.GEOTIFF else out / f"map{SUFFIXES[form]}"
        return _map(loop, Output(path, not named, least_area), scenes, progress)
    if scenes or least_area:
        raise SyncError("--scene and --min-area are for maps. Leave them off, or name a .gpkg.")
    return _training(loop, out, progress, coco=form == Format.COCO)


def _training(loop: Loop, folder: Path, progress: Progress, *, coco: bool) -> Figures:
    manifest = export(loop, folder, progress, coco=coco)
    splits = Counter(tile.split for tile in manifest.tiles.values())
    figures: Figures = {"folder": folder, "train": splits["train"], "val": splits["val"]}
    choices = {"choices": sum(map(len, manifest.choices.values()))} if manifest.choices else {}
    return figures | choices | {"left_out_for_overlap": manifest.overlapping}


def _map(loop: Loop, output: Output, names: Sequence[str], progress: Progress) -> Figures:
    with loop.campaign.session() as session:
        scenes = scenes_named(session, names)
        if len(scenes) > 1 and not (output.is_folder or output.is_vector):
            raise SyncError(
                f"There are {len(scenes)} scenes, and a raster holds one. "
                "Choose it with --scene, or name a folder with --format geotiff."
            )
        output.check_spares(imagery_files(loop, session), [scene.name for scene in scenes])
        saved = output.save(campaign_maps(loop, session, scenes, progress))
    return {"output": output.path, **saved}
