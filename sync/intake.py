"""`terraloop add`: imagery into the pool, with gold and trusted labels. All of it, or none."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from campaign.schema import Entry, Scene, Tile
from campaign.states import Role
from imagery.matching import masks_for
from imagery.scene import Layout
from ml_backend.progress import Progress, part_of, quietly
from ml_backend.selection.strategy import Candidate
from sync import holdout
from sync.given import Given, read_given, take_gold, take_labels
from sync.loop import SYNC_LOCK, Loop
from sync.survey import Survey, check_usable, differences, fitting_tile_size, groupings, survey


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
    """Scenes that the campaign has already are not added again, but do take the masks.

    Every file is read before anything is written, so a running campaign is held up only briefly.
    """
    campaign, settings = loop.campaign, loop.settings.imagery
    matches = loop.kind.find_scenes(sources)
    gold_masks, label_masks = (masks_for(matches, path) if path else {} for path in (gold, labels))

    with campaign.lock("add"), campaign.session() as session:
        known = {tuple(scene.paths): scene for scene in session.scalars(select(Scene))}
        stored = {m.name: known.get(tuple(map(campaign.stored_path, m.paths))) for m in matches}
        new = [files for files in matches if not stored[files.name]]
        if tile_size is None:
            chosen = settings.tile_size
            tile_size = fitting_tile_size([] if known else new) if chosen == "auto" else chosen
        steps = len(new) + len(gold_masks) + len(label_masks)
        parts = (part_of(progress, index, steps) for index in count())

        surveys = [
            survey(
                files,
                [m[files.name] for m in (gold_masks, label_masks) if files.name in m],
                tile_size,
                settings.display_bands,
                next(parts),
            )
            for files in new
        ]
        check_usable(surveys, next((Layout(*scene.layout) for scene in known.values()), None))
        surveys = [found for found in surveys if found.tiles]
        rows = _new_rows(loop, session, surveys)
        learned = {
            name: [entry for entry in entries if entry.question == loop.kind.learned.name]
            for name, entries in rows.items()
        }

        def read(masks: Mapping[str, Path]) -> list[Given]:
            found: list[Given] = []
            for files in matches:
                if files.name in masks:
                    scene = stored[files.name]
                    entries = (
                        _entries(loop, session, scene) if scene else learned.get(files.name, [])
                    )
                    found += read_given(files.paths, masks[files.name], entries)
                    next(parts)(1)
            return found

        given_gold, given_labels = read(gold_masks), read(label_masks)
        with campaign.lock(SYNC_LOCK):
            session.expire_all()  # The loop has gone on while we read.
            session.add_all(entry for entries in rows.values() for entry in entries)
            tiles = [entry for entries in learned.values() for entry in entries]
            room = holdout.room(loop, session, Role.VALIDATION)
            validation = holdout.draw_validation(groupings(surveys), room, loop.rng)
            for index in validation:
                tiles[index].role = Role.VALIDATION
            taken = take_gold(loop, session, given_gold), take_labels(session, given_labels)
            session.commit()
    return Added(len(surveys), len(tiles), len(validation), *taken)


def _new_rows(loop: Loop, session: Session, surveys: Sequence[Survey]) -> dict[str, list[Entry]]:
    """Each survey's entries, with their tiles and scene, not yet in the session."""
    scene_names = {name.casefold() for name in session.scalars(select(Scene.name))}
    tile_names = {name.casefold() for name in session.scalars(select(Tile.name))}
    candidates = [Candidate(difference) for difference in differences(surveys)]
    ranked = zip(candidates, loop.strategy.priorities(candidates, loop.rng), strict=True)
    rows: dict[str, list[Entry]] = {found.files.name: [] for found in surveys}
    for found in surveys:
        scene = Scene(
            name=_unused(found.files.name, scene_names),
            paths=[loop.campaign.stored_path(path) for path in found.files.paths],
            layout=list(found.layout),
            stretches=[asdict(stretch) for stretch in found.stretches],
        )
        for part in found.tiles:
            place = f"_{part.window.top:04}_{part.window.left:04}" if len(found.tiles) > 1 else ""
            name = _unused(scene.name + place, tile_names)
            tile = Tile(
                scene=scene,
                name=name,
                has_gaps=part.has_gaps,
                outline=part.outline,
                **part.window._asdict(),
            )
            candidate, priority = next(ranked)
            rows[found.files.name] += [
                Entry(
                    tile=tile,
                    question=question.name,
                    priority=priority,
                    difficulty=candidate.difficulty,
                )
                for question in loop.kind.questions
            ]
    return rows


def _unused(name: str, taken: set[str]) -> str:
    """Tiles are exported under their names, so no two may share one, in any letter case."""
    candidates = (f"{name}-{n}" if n > 1 else name for n in count(1))
    unused = next(candidate for candidate in candidates if candidate.casefold() not in taken)
    taken.add(unused.casefold())
    return unused


def _entries(loop: Loop, session: Session, scene: Scene) -> Sequence[Entry]:
    return session.scalars(
        select(Entry)
        .join(Entry.tile)
        .where(Tile.scene == scene, Entry.question == loop.kind.learned.name)
        .options(contains_eager(Entry.tile))
        .order_by(Tile.id)
    ).all()
