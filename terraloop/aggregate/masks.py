"""Merges masks into a folder of `<task>.png`, or `<task>.tif` where they are georeferenced."""

import json
import pickle
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from affine import Affine

from imagery.grid import Grid
from imagery.masks import UNLABELLED_GREY
from imagery.writing import mask_strip, write_raster
from label_configs.errors import ResultError
from quality_plugins import registry
from quality_plugins.accuracy import Accuracy, confusion
from quality_plugins.alpha import mask_alpha
from quality_plugins.errors import QualityError
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.values import NODATA, Counts, Mask, as_masks
from quality_plugins.warning_signs import Habit, warning_signs
from terraloop.aggregate.answers import MaskAnswers, Place
from terraloop.aggregate.report import Annotator, Report
from terraloop.errors import UsageError

LEGEND = "legend.json"


def merge_masks(answers: MaskAnswers, method: str, output: Path) -> Report:
    """A gold task's label is its truth, wherever that has data."""
    aggregator = registry.load(registry.MASKS, method)
    classes = len(answers.legend)
    # This reads every tile, so a bad one stops the run before anything is written.
    packed = {task: _packed(tile) for task, tile in _tiles(answers)}
    alpha = mask_alpha((unpack() for unpack in packed.values()), classes)
    snapshot = aggregator.fit((unpack() for unpack in packed.values()), classes)

    habits, gold_tasks = [], 0
    errors: dict[str, list[float]] = defaultdict(list)
    on_labels: dict[str, Counts] = {}
    on_gold: dict[str, Counts] = {}
    for task, unpack in packed.items():
        tile = unpack()
        merged = aggregator.merge(replace(tile, truth=None), classes, snapshot)
        label = merged.mask
        if tile.truth is not None:
            label = np.where(tile.truth == NODATA, label, tile.truth)
            gold_tasks += 1
        _write(output / answers.file_name(task), label, classes, answers.places.get(task))
        for name, answer in tile.answers.items():
            seconds = answers.seconds.get((task, name))
            habits += [Habit.of_mask(task, name, answer, tile.prelabels.get(name), seconds=seconds)]
            errors[name].append(merged.error_rates[name])
            on_labels[name] = on_labels.get(name, 0) + confusion(answer, label, classes)
            if tile.truth is not None:
                on_gold[name] = on_gold.get(name, 0) + confusion(answer, tile.truth, classes)
    if classes > 2:
        (output / LEGEND).write_text(json.dumps(dict(enumerate(answers.legend)), indent=2))

    signs = warning_signs(habits)
    return Report(
        output=output,
        method=method,
        tasks=len(answers.tiles),
        gold_tasks=gold_tasks,
        classes=answers.legend,
        alpha=alpha,
        annotators=[
            Annotator(
                name=name,
                answers=len(errors[name]),
                error_rate=fmean(errors[name]),
                agreement={
                    "iou_with_gold": Accuracy.of(on_gold[name]).iou if name in on_gold else None,
                    "iou_with_labels": Accuracy.of(on_labels[name]).iou,
                },
                warning_signs=signs[name],
            )
            for name in sorted(errors)
        ],
        notes=answers.notes,
    )


def _packed(tile: MaskTile) -> Callable[[], MaskTile]:
    """It again, from a hundredth of the memory. Its files would take far longer to read."""
    packed = zlib.compress(pickle.dumps(tile), 1)
    return lambda: pickle.loads(zlib.decompress(packed))


def _tiles(answers: MaskAnswers) -> Iterator[tuple[str, MaskTile]]:
    """Each tile, checked here so that a message can name its task."""
    for task, read in answers.tiles.items():
        try:
            tile = read()
            named = {f"the answer of {name}": mask for name, mask in tile.answers.items()}
            truth = {} if tile.truth is None else {"the truth": tile.truth}
            as_masks({**named, **truth}, len(answers.legend))
        except QualityError as error:
            raise UsageError(f"In task {task}, {error}") from error
        except ResultError as error:
            raise UsageError(f"In task {task}, {error}. Redraw or delete it.") from error
        yield task, tile


def _write(path: Path, label: Mask, classes: int, place: Place | None) -> None:
    """One class is saved as 0 and 255, so that it shows in any viewer, and several as numbers."""
    if place:
        write_raster(path, place.grid, [mask_strip(label, classes)])
        return
    if classes == 2:
        label = np.where(label == NODATA, np.uint8(UNLABELLED_GREY), label * np.uint8(255))
    height, width = label.shape
    grid = Grid(width, height, Affine.identity(), None)
    write_raster(path, grid, [(label[None], np.ones(label.shape, bool))])
