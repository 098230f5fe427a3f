"""`train` and `evaluate`, which need no campaign and no server."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from terraloop.commands.output import JsonFlag, print_figures, progress_bar, tracked
from terraloop.errors import UsageError


def train(
    dataset: Annotated[Path, typer.Argument(help="{train,val}/{A,B,label}, or /CLASS.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")],
    minutes: Annotated[float, typer.Option(min=0.001, help="How long to train.")] = 2,
    steps: Annotated[int, typer.Option(min=0, help="Train this many steps instead.")] = 0,
    network: Annotated[
        str, typer.Option(help="light, fast, unet, unet++, linknet, fpn, deeplabv3(+) or fusion.")
    ] = "light",
    encoder: Annotated[
        str, typer.Option(help="A timm name, for any network but light and fast.")
    ] = "mobilenetv2_100",
    start: Annotated[Path | None, typer.Option(help="A model to go on from.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the random choices.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on labelled folders. If it is stopped, the same command carries on."""
    from ml_backend.datasets import Dataset
    from ml_backend.learner import Lesson
    from ml_backend.recipe import CLASSIFIER, Recipe
    from ml_backend.samples import digest
    from ml_backend.segmentation import Segmentation

    if output.is_dir():
        raise UsageError(f"{output} is a folder. Name a file, such as model.safetensors.")
    Recipe(network=network, encoder=encoder).check()
    data, learner = Dataset.open(dataset, "val"), Segmentation()
    recipe = Recipe(
        network=CLASSIFIER if data.legend else network,
        encoder=encoder,
        classes=data.classes,
        seconds=60 * minutes,
        steps=steps,
        seed=seed,
    )
    if start and (theirs := learner.load(start).record.recipe).architecture != recipe.architecture:
        raise UsageError(
            f"{start} is {theirs.network} on {theirs.encoder}, with {theirs.classes} classes. "
            "Give that --network and --encoder, and labels of as many classes."
        )
    with progress_bar("Reading") as progress:
        training, validation = data.read("train", progress), data.read("val", progress)

    output.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = output.with_name(f".{output.name}.{digest(training)}.unfinished")
    with progress_bar("Training") as progress:
        model = learner.train(
            Lesson(training, validation, recipe, start, checkpoint, data.legend), progress
        )
    model.save(output)
    checkpoint.unlink(missing_ok=True)
    record = model.record
    figures = {
        "model": output,
        "device": record.device,
        "classes": data.classes,
        "steps": record.curve[-1].step,
        "training_tiles": record.training_tiles,
        "validation_tiles": record.validation_tiles,
        "validation_f1": record.validation_f1,
    }
    print_figures(figures | ({"curve": record.model_dump()["curve"]} if as_json else {}), as_json)


def evaluate(
    predicted: Annotated[Path, typer.Argument(help="A mask, or a folder of them.")],
    truth: Annotated[Path, typer.Argument(help="The true mask, or a folder of the same names.")],
    as_json: JsonFlag = False,
) -> None:
    """Score masks against the truth. Precision, recall, F1 and IoU are of every class but 0."""
    import numpy as np

    from imagery.class_maps import MOST_CLASSES, WINDOW, count_classes, open_labels
    from imagery.masks import NODATA
    from imagery.matching import match
    from quality_plugins.accuracy import Accuracy, confusion

    pairs = [files.paths for files in match([truth, predicted])]
    classes = 2 if count_classes([first for first, _ in pairs]) == 2 else MOST_CLASSES
    counts = np.zeros((classes, classes), np.int64)
    for first, second in tracked(pairs, "Scoring"):
        with open_labels(first, classes) as true, open_labels(second, classes, true.raster) as said:
            for window in true.raster.grid.tiles(WINDOW):
                mask = said.read(window)
                # Ground that was not mapped counts as background: leaving it out would flatter.
                counts += confusion(mask * (mask != NODATA), true.read(window), classes)
    if not counts.any():
        raise UsageError(f"Every pixel of {truth} is nodata. Check its nodata tag.")
    if classes > 2 and not counts[:, 1:].any():
        raise UsageError(
            f"{truth} holds class numbers, but {predicted} holds none above 0. "
            "Save both as 0 and 255, or both as the same class numbers."
        )
    print_figures({**asdict(Accuracy.of(counts)), "pixels": int(counts.sum())}, as_json)
