"""`terraloop add`: imagery into the pool, with gold and trusted labels. All of it, or none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from campaign.queries import set_label
from campaign.schema import Entry, Scene, Tile
from campaign.states import Role, Source, Stage, Staleness
from imagery.masks import NODATA, Mask, open_mask
from imagery.matching import Match, masks_for
from imagery.scene import Layout
from ml_backend.learner import Progress, part_of, quietly
from ml_backend.samples import Sample
from sync import holdout
from sync.loop import SYNC_LOCK, Loop
from sync.survey import Survey, check_usable, first_priorities, groupings, survey
from sync.tiles import open_source, window_of


@dataclass(frozen=True)
class Added:
    scenes: int
    tiles: int
    validation: int
    gold: int
    labels: int


def add(
    loop: Loop,
    sources: Sequence[Path],
    gold: Path | None = None,
    labels: Path | None = None,
    tile_size: int | None = None,
    progress: Progress = quietly,
) -> Added:
    """Scenes that the campaign has already are not added again, but do take the masks."""
    campaign = loop.campaign
    settings = loop.settings.imagery.model_copy(
        update={"tile_size": tile_size} if tile_size else {}
    )
    matches = loop.kind.find_scenes(sources)
    gold_masks, label_masks = (masks_for(matches, path) if path else {} for path in (gold, labels))

    def identity(files: Match) -> tuple[str, ...]:
        return tuple(map(campaign.stored_path, files.paths))

    with campaign.lock("add"), campaign.session() as session:
        scenes = {tuple(scene.paths): scene for scene in session.scalars(select(Scene))}
        new = [files for files in matches if identity(files) not in scenes]
        surveys = [
            survey(
                files,
                [masks[files.name] for masks in (gold_masks, label_masks) if files.name in masks],
                settings,
                part_of(progress, index, len(new)),
            )
            for index, files in enumerate(new)
        ]
        check_usable(surveys, next((Layout(*scene.layout) for scene in scenes.values()), None))
        surveys = [found for found in surveys if found.tiles]

        with campaign.lock(SYNC_LOCK):
            entries = _store(loop, session, surveys)
            validation = _hold_out(loop, session, surveys, entries)
            scenes |= {tuple(e.tile.scene.paths): e.tile.scene for e in entries}
            named = {m.name: scenes[identity(m)] for m in matches if identity(m) in scenes}
            gold_count = _take_gold(loop, session, named, gold_masks)
            label_count = _take_labels(loop, session, named, label_masks)
            session.commit()
    return Added(len(surveys), len(entries), validation, gold_count, label_count)


def _store(loop: Loop, session: Session, surveys: Sequence[Survey]) -> list[Entry]:
    """Gives the entries of the learned question."""
    scene_names = {name.casefold() for name in session.scalars(select(Scene.name))}
    tile_names = {name.casefold() for name in session.scalars(select(Tile.name))}
    priorities = iter(first_priorities(surveys))
    entries = []
    for found in surveys:
        scene = Scene(
            name=_unused(found.files.name, scene_names),
            paths=[loop.campaign.stored_path(path) for path in found.files.paths],
            layout=list(found.layout),
            stretches=[asdict(stretch) for stretch in found.stretches],
        )
        for part in found.tiles:
            place = f"_{part.window.top:04}_{part.window.left:04}" if len(found.tiles) > 1 else ""
            tile = Tile(
                scene=scene,
                name=_unused(scene.name + place, tile_names),
                footprint=part.footprint,
                **part.window._asdict(),
            )
            priority = next(priorities)
            entries += [
                Entry(tile=tile, question=question.name, priority=priority)
                for question in loop.kind.questions
            ]
    session.add_all(entries)
    return [entry for entry in entries if entry.question == loop.kind.learned.name]


def _unused(name: str, taken: set[str]) -> str:
    """Tiles are exported under their names, so no two may share one, in any letter case."""
    candidates = (f"{name}-{n}" if n > 1 else name for n in count(1))
    unused = next(candidate for candidate in candidates if candidate.casefold() not in taken)
    taken.add(unused.casefold())
    return unused


def _hold_out(
    loop: Loop,
    session: Session,
    surveys: Sequence[Survey],
    entries: Sequence[Entry],
) -> int:
    room = holdout.room(loop, session, Role.VALIDATION)
    chosen = holdout.draw_validation(groupings(surveys), room, loop.rng)
    for index in chosen:
        entries[index].role = Role.VALIDATION
    return len(chosen)


def _take_gold(
    loop: Loop,
    session: Session,
    scenes: Mapping[str, Scene],
    masks: Mapping[str, Path],
) -> int:
    covered = [
        (entry, (mask == 1).any())
        for entry, mask in _covered(loop, session, scenes, masks)
        if entry.role == Role.WORK
    ]
    room = holdout.room(loop, session, Role.GOLD)
    chosen = holdout.draw_gold([bool(changed) for _, changed in covered], room, loop.rng)
    for index in chosen:
        covered[index][0].role = Role.GOLD
    # Read again rather than kept, since masks may cover any number of tiles. Corrected masks also
    # replace the truth of tiles that were gold before.
    names = {covered[index][0].tile.scene.name for index in chosen}
    names |= {e.tile.scene.name for e in holdout.labelled(session, loop.kind.learned, Role.GOLD)}
    with_gold = {name: scene for name, scene in scenes.items() if scene.name in names}
    for entry, mask in _covered(loop, session, with_gold, masks):
        if entry.role == Role.GOLD:
            _give(session, entry, mask)
    return len(chosen)


def _take_labels(
    loop: Loop, session: Session, scenes: Mapping[str, Scene], masks: Mapping[str, Path]
) -> int:
    given = 0
    for entry, mask in _covered(loop, session, scenes, masks):
        if entry.role != Role.GOLD:
            _give(session, entry, mask)
            given += 1
    return given


def _give(session: Session, entry: Entry, mask: Mask) -> None:
    set_label(session, entry, mask, Source.GIVEN)
    entry.stage, entry.staleness = Stage.SETTLED, Staleness.URGENT


def _covered(
    loop: Loop, session: Session, scenes: Mapping[str, Scene], masks: Mapping[str, Path]
) -> Iterator[tuple[Entry, Mask]]:
    """Each entry of which a mask labels some ground, with its part of that mask."""
    for name in sorted(scenes.keys() & masks.keys()):
        entries = session.scalars(
            select(Entry)
            .join(Entry.tile)
            .where(Tile.scene == scenes[name], Entry.question == loop.kind.learned.name)
            .options(contains_eager(Entry.tile))
            .order_by(Tile.id)
        ).all()
        with (
            open_source(loop.campaign, scenes[name]) as scene,
            open_mask(masks[name], scene.dates[0]) as file,
        ):
            for entry in entries:
                window = window_of(entry.tile)
                if ((mask := file.read(window)) != NODATA).any():
                    mask = Sample.of(scene.read(window), mask).mask
                if (mask != NODATA).any():
                    yield entry, mask
