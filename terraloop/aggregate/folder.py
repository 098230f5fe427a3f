"""Folders of masks: `<task>/<annotator>.png`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from imagery.class_maps import class_numbers, open_labels
from imagery.finding import SUFFIXES
from imagery.masks import Mask
from imagery.matching import images_in
from imagery.raster import open_raster
from imagery.tables import some
from quality_plugins.masks.protocol import MaskTile
from terraloop.aggregate.answers import MaskAnswers, Place
from terraloop.errors import UsageError

TRUTH = "truth"


def read_folder(folder: Path) -> MaskAnswers:
    tasks, empty = {}, []
    for task in sorted(folder.iterdir()):
        if task.is_dir() and not task.name.startswith((".", "__MACOSX")):
            files = {path.stem: path for stem, path in _images(task).items() if stem != TRUTH}
            if files:
                tasks[task.name] = files
            else:
                empty.append(task.name)
    if not tasks:
        raise UsageError(
            f"{folder} holds no masks laid out as <task>/<annotator>.png. "
            "Name the folder above the tasks' folders, or else a table or an export."
        )
    paths = [path for files in tasks.values() for path in files.values()]
    classes = max(class_numbers(paths) | {1}) + 1
    places = {task: place for task, files in tasks.items() if (place := _place(files.values()))}
    return MaskAnswers(
        tiles={t: partial(_read_tile, files, classes, places.get(t)) for t, files in tasks.items()},
        legend=["background", *(f"class {value}" for value in range(1, classes))],
        files=paths,
        places=places,
        notes=[f"Folders with no answers, left out: {some(empty)}."] if empty else [],
    )


def with_gold(answers: MaskAnswers, folder: Path) -> MaskAnswers:
    """Add the truths that `folder` holds as `<task>.png` or as `<task>/truth.png`."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is a file. The gold for masks is a folder of <task>.png.")
    flat = _images(folder)
    truths = {
        task: path
        for task in answers.tiles
        if (path := flat.get(task.casefold()) or _images(folder / task).get(TRUTH))
    }
    if not truths:
        task = next(iter(answers.tiles))
        raise UsageError(
            f"{folder} holds no truth for any task. Name them like {task}.png or {task}/truth.png."
        )

    def read(task: str) -> MaskTile:
        truth = _read(truths[task], len(answers.legend), answers.places.get(task))
        return replace(answers.tiles[task](), truth=truth)

    tiles = dict(answers.tiles)
    tiles.update({task: partial(read, task) for task in truths})
    files = [*answers.files, *truths.values()]
    return replace(answers, tiles=tiles, files=files)


def _images(folder: Path) -> dict[str, Path]:
    has_any = any(path.suffix.lower() in SUFFIXES for path in folder.glob("[!.]*"))
    return images_in(folder) if has_any else {}


def _place(paths: Iterable[Path]) -> Place | None:
    """That of the first mask that has one."""
    for path in sorted(paths):
        with open_raster(path, is_mask=True) as raster:
            if not raster.grid.is_plain:
                return Place(raster.name, raster.grid)
    return None


def _read_tile(files: Mapping[str, Path], classes: int, place: Place | None) -> MaskTile:
    return MaskTile({annotator: _read(path, classes, place) for annotator, path in files.items()})


def _read(path: Path, classes: int, place: Place | None) -> Mask:
    with open_labels(path, classes, place) as file:
        return file.read()
