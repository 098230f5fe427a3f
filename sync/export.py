"""Training data: `{train,val}/{A,B,label}` with a manifest, brought up to date in place."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from operator import call
from pathlib import Path

from pydantic import BaseModel, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, undefer

from campaign.files import write_whole
from campaign.schema import Answer, Entry, Label, ProjectTask, Tile
from campaign.states import Role, Source, Stage
from imagery.ahead import abreast
from imagery.errors import ImageryError
from imagery.grid import Grid
from imagery.writing import mask_strip, suffix_for, write_raster
from label_configs.project_config import Choice
from ml_backend.datasets import DATE_FOLDERS, LABEL_FOLDER, MANIFEST, class_folder
from ml_backend.progress import Progress, quietly
from ml_backend.samples import Sample
from sync import holdout
from sync.coco import coco_path, write_coco
from sync.errors import SyncError
from sync.loop import Loop
from sync.tiles import read_samples, window_of

SPLITS = {Role.WORK: "train", Role.VALIDATION: "val"}


class ExportedTile(BaseModel):
    split: str
    files: list[str] = []  # The dates, then the label.
    scene: str
    window: tuple[int, int, int, int]  # Left, top, width and height in the scene.
    confidence: float
    source: Source
    method: str | None
    annotators: list[int]
    answers: list[int]
    settled: bool
    serial: int
    task: int | None = None  # Its id in a team's project.


class ExportedChoice(BaseModel):
    task: int | None
    label: str
    confidence: float
    source: Source
    settled: bool


class Manifest(BaseModel):
    campaign: str
    legend: dict[int, str]
    overlapping: int = 0  # Labels left out because they share ground with gold or validation.
    tiles: dict[str, ExportedTile] = {}
    choices: dict[str, dict[str, ExportedChoice]] = {}  # By the tag's name, and then the tile's.


def export(
    loop: Loop, folder: Path, progress: Progress = quietly, *, coco: bool = False
) -> Manifest:
    """Writes only what changed, and removes tiles that are no longer to be trained on.

    A folder that has had COCO files goes on having them, so that they are never out of date.
    """
    campaign, question = loop.campaign, loop.kind.learned
    classes = loop.kind.classes.names if loop.kind.has_model else ()
    if coco and not loop.kind.draws:
        raise SyncError("COCO is for outlines, and this campaign has none. Leave --format off.")
    is_binary = len(classes) == 2 and loop.kind.draws
    legend = dict(zip((0, 255) if is_binary else range(len(classes)), classes, strict=True))
    manifest = Manifest(campaign=campaign.secrets.campaign_id, legend=legend)
    with campaign.lock("export"), campaign.session() as session:
        before = _claim(folder, manifest)
        tasks = dict(session.execute(select(ProjectTask.tile_id, ProjectTask.id)).all())
        manifest.choices = _choices(loop, session, tasks)
        entries = []
        if loop.kind.has_model:
            entries = holdout.trainable(session, question)
            work = holdout.labelled(session, question, Role.WORK)
            manifest.overlapping = len(work) - len(entries)
            entries += holdout.labelled(session, question, Role.VALIDATION)
        authors = dict(
            session.execute(select(Answer.id, Answer.annotator_id).where(Answer.counts)).all()
        )

        changed = []
        for entry in entries:
            record = manifest.tiles[entry.tile.name] = _describe(entry, authors)
            record.task = tasks.get(entry.tile_id)
            old = before.tiles.get(entry.tile.name)
            is_same = old and (old.serial, old.split) == (record.serial, record.split)
            if (
                old
                and is_same
                and before.legend == legend
                and all((folder / name).exists() for name in old.files)
            ):
                record.files = old.files
            else:
                changed.append(entry)

        failures: list[ImageryError] = []
        samples = read_samples(loop, session, changed, failures)
        jobs = (
            partial(_write, folder, SPLITS[entry.role], entry.tile.name, sample, grid, classes)
            for entry, sample, grid in samples
        )
        for done, (name, written) in enumerate(abreast(call, jobs), 1):
            manifest.tiles[name].files = written
            progress(done / len(changed))
        manifest.tiles = {name: tile for name, tile in sorted(manifest.tiles.items()) if tile.files}
        _remove_stale(session, folder, manifest)
        for split in SPLITS.values():
            has_coco = coco_path(folder, split).exists()
            if classes and ((coco and not has_coco) or (has_coco and manifest != before)):
                files = {n: tile.files for n, tile in manifest.tiles.items() if tile.split == split}
                write_coco(folder, split, files, classes)
        if manifest != before:
            _save(folder, manifest)
    if failures:
        raise failures[0]
    return manifest


def _claim(folder: Path, empty: Manifest) -> Manifest:
    """The last export's manifest. Anyone else's folder is refused, since we remove files."""
    if not folder.exists() or not any(not p.name.startswith(".") for p in folder.iterdir()):
        folder.mkdir(parents=True, exist_ok=True)
        _save(folder, empty)
    try:
        found = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, ValidationError):
        found = None
    if found is None or found.campaign != empty.campaign:
        raise SyncError(
            f"{folder} holds files that this campaign did not export. Name a new folder."
        )
    return found


def _choices(
    loop: Loop, session: Session, tasks: Mapping[int | None, int]
) -> dict[str, dict[str, ExportedChoice]]:
    def of(question: Choice) -> Iterator[tuple[str, ExportedChoice]]:
        labels = select(Entry, Label).join(Label).where(Entry.question == question.name)
        for entry, label in session.execute(
            labels.options(joinedload(Entry.tile), undefer(Label.value))
        ):
            yield (
                entry.tile.name,
                ExportedChoice(
                    task=tasks.get(entry.tile_id),
                    label=question.legend[label.value.item()],
                    confidence=round(label.confidence, 4),
                    source=label.source,
                    settled=entry.stage == Stage.SETTLED,
                ),
            )

    return {q.control: dict(of(q)) for q in loop.kind.questions if isinstance(q, Choice)}


def _describe(entry: Entry, authors: Mapping[int, int]) -> ExportedTile:
    label = entry.label
    assert label is not None
    return ExportedTile(
        split=SPLITS[entry.role],
        scene=entry.tile.scene.name,
        window=window_of(entry.tile),
        confidence=round(label.confidence, 4),
        source=label.source,
        method=label.method,
        annotators=[authors[answer] for answer in label.answer_ids if answer in authors],
        answers=label.answer_ids,
        settled=entry.stage == Stage.SETTLED,
        serial=label.serial,
    )


def _write(
    folder: Path, split: str, name: str, sample: Sample, grid: Grid, classes: Sequence[str]
) -> tuple[str, list[str]]:
    """Gives the name again, with its files."""
    if sample.mask.size == 1:  # A chip goes in its class's folder, and of a pair the later date.
        strip = sample.pixels.bands[-1], sample.pixels.valid
        part = class_folder(classes[sample.mask.item()])
        write_raster(
            folder / (file := f"{split}/{part}/{name}{suffix_for(grid, strip)}"), grid, [strip]
        )
        return name, [file]
    dates = next(names for names in DATE_FOLDERS if len(names) == len(sample.pixels.bands))
    strips = [
        *((bands, sample.pixels.valid) for bands in sample.pixels.bands),
        mask_strip(sample.mask, len(classes)),
    ]
    files = []
    for part, strip in zip((*dates, LABEL_FOLDER), strips, strict=True):
        files.append(f"{split}/{part}/{name}{suffix_for(grid, strip)}")
        write_raster(folder / files[-1], grid, [strip])
    return name, files


def _remove_stale(session: Session, folder: Path, manifest: Manifest) -> None:
    """Goes by the tiles' names and not the last manifest, which a killed export leaves behind."""
    current = {folder / name for tile in manifest.tiles.values() for name in tile.files}
    for split in SPLITS.values():
        for path in set(folder.glob(f"{split}/*/*")) - current:
            is_ours = session.scalar(select(Tile.id).where(Tile.name == path.stem))
            if is_ours and path.suffix in (".png", ".tif"):
                path.unlink()
        for directory in [*folder.glob(f"{split}/*"), folder / split]:
            if directory.is_dir() and not any(directory.iterdir()):
                directory.rmdir()


def _save(folder: Path, manifest: Manifest) -> None:
    write_whole(folder / MANIFEST, manifest.model_dump_json(indent=1).encode())
