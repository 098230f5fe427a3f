"""`train`, `predict` and `evaluate`, which need no campaign and no server."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from terraloop.commands.output import JsonFlag, print_figures, progress_bar, tracked
from terraloop.errors import UsageError


def train(
    dataset: Annotated[Path, typer.Argument(help="A folder of {train,val}/{A,B,label}.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")],
    minutes: Annotated[float, typer.Option(min=0.001, help="How long to train.")] = 2,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the random choices.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on labelled folders."""
    from ml_backend import samples

    if output.is_dir():
        raise UsageError(f"{output} is a folder. Name a file, such as model.safetensors.")
    files = {split: samples.list_split(dataset, split) for split in ("train", "val")}
    if not files["train"]:
        raise UsageError(f"{dataset} has no training images. Put them in train/A, B and label.")
    learn, check = (
        [s for scene in tracked(scenes, f"Reading {split}") for s in samples.read_samples(scene)]
        for split, scenes in files.items()
    )
    output.parent.mkdir(parents=True, exist_ok=True)

    from ml_backend import training, validation

    with progress_bar("Training") as progress:
        model = training.train(learn, check, minutes * 60, progress=progress, seed=seed)
    model.save(output)
    figures = {
        "model": output,
        "device": model.device.type,
        "training_tiles": len(learn),
        "validation_tiles": len(check),
        "threshold": model.threshold,
        "validation_f1": validation.pooled_f1(validation.confusions(model, check))
        if check
        else None,
    }
    print_figures(figures, as_json)


def predict(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    imagery: Annotated[list[Path], typer.Argument(help="BEFORE AFTER, as files or folders.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="A .tif or .png, or a folder.")],
    as_json: JsonFlag = False,
) -> None:
    """Map change with a model: 0 is no change, and 255 is change."""
    from imagery.matching import match
    from imagery.scene import open_scene
    from imagery.writing import mask_strip, write_raster
    from ml_backend.learner import part_of
    from ml_backend.mapping import map_scene
    from ml_backend.segmentation import Segmentation

    scenes = match(imagery)
    if output.exists() and any(output.samefile(source) for source in (model, *imagery)):
        raise UsageError(f"{output} is one of the inputs. Name another output.")
    loaded = Segmentation().load(model)
    with progress_bar("Mapping") as progress:
        for done, files in enumerate(scenes):
            advance = part_of(progress, done, len(scenes))
            with open_scene(files.paths) as scene:
                path = output
                if imagery[0].is_dir() or output.is_dir():
                    path /= files.name + (".png" if scene.grid.is_plain else ".tif")
                write_raster(path, scene.grid, map(mask_strip, map_scene(loaded, scene, advance)))
    print_figures({"output": output, "maps": len(scenes)}, as_json)


def evaluate(
    predicted: Annotated[Path, typer.Argument(help="A mask, or a folder of them.")],
    truth: Annotated[Path, typer.Argument(help="The true mask, or a folder of the same names.")],
    as_json: JsonFlag = False,
) -> None:
    """Score masks against the truth. Precision, recall, F1 and IoU are those of change."""
    import numpy as np

    from imagery.masks import open_mask
    from imagery.matching import match
    from quality_plugins.accuracy import Accuracy, confusion

    counts = np.zeros((2, 2), np.int64)
    for files in tracked(match([truth, predicted]), "Scoring"):
        with open_mask(files.paths[0]) as true, open_mask(files.paths[1], true.raster) as said:
            for window in true.raster.grid.tiles(2048):
                # Ground that was not mapped counts as unchanged: leaving it out would flatter.
                counts += confusion(said.read(window) == 1, true.read(window))
    if not counts.any():
        raise UsageError(f"Every pixel of {truth} is nodata. Check its nodata tag.")
    print_figures({**asdict(Accuracy.of(counts)), "pixels": int(counts.sum())}, as_json)
