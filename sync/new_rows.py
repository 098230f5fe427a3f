"""The scenes, tiles and entries that surveys make, kept out of the database until all are ready."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import count

import shapely
from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import facts, schema
from campaign.schema import Entry, Scene, Tile
from imagery.signatures import Signature
from ml_backend.selection.strategy import Candidate
from sync.loop import Loop
from sync.survey import Survey


class NewRows:
    def __init__(self, loop: Loop, session: Session, question: str) -> None:
        self._loop, self._session, self._question = loop, session, question
        self._scene_names = {name.casefold() for name in session.scalars(select(Scene.name))}
        self._tile_names = {name.casefold() for name in session.scalars(select(Tile.name))}
        self._scenes: list[Scene] = []
        self._entries: list[Entry] = []
        self._signatures: list[Signature] = []
        self._widened: dict[Scene, str] = {}

    def new_scene(self, found: Survey, tile_size: int) -> Scene:
        dates = (date.with_paths(self._loop.campaign.stored_path) for date in found.dates)
        scene = Scene(
            name=_unused(found.files.name, self._scene_names),
            dates=[date.model_dump(mode="json") for date in dates],
            layout=list(found.layout),
            stretches=[asdict(stretch) for stretch in found.stretches],
            tile_size=tile_size,
            outline=found.outline,
            shift=asdict(found.shift) if found.shift else None,
            aoi=found.aoi.shape.wkt if found.aoi else None,
            about=found.files.about,
        )
        self._scenes.append(scene)
        return scene

    def plan(self, found: Survey, scene: Scene, names: Sequence[str] = ()) -> list[Entry]:
        """`scene` is new, or one that the campaign has. By default, tiles are named after it."""
        names = names or [found.name_of(part, scene.name) for part in found.tiles]
        if scene.aoi and found.aoi:
            self._widened[scene] = (found.aoi.shape | shapely.from_wkt(scene.aoi)).wkt
        tiles = (
            Tile(
                scene=scene,
                name=_unused(name, self._tile_names),
                has_gaps=part.has_gaps,
                outline=part.outline,
                **part.window._asdict(),
            )
            for part, name in zip(found.tiles, names, strict=True)
        )
        entries = [Entry(question=self._question, tile=tile) for tile in tiles]
        self._entries += entries
        self._signatures += [part.signature for part in found.tiles]
        return entries

    def store(self) -> list[Entry]:
        """Gives the entries, in the order that they were planned in."""
        rank_coldly(self._loop, self._entries, self._signatures)
        self._session.add_all([*self._scenes, *self._entries])
        self._session.add_all(
            schema.Signature(
                tile=entry.tile,
                score=signature.score,
                histograms=signature.histograms.astype("<f2").tobytes(),
            )
            for entry, signature in zip(self._entries, self._signatures, strict=True)
        )
        for scene, aoi in self._widened.items():
            scene.aoi = aoi
        facts.LEGENDS.set(self._session, self._loop.kind.legends)
        self._session.flush()
        return self._entries


def rank_coldly(loop: Loop, entries: Sequence[Entry], signatures: Sequence[Signature]) -> None:
    """The order of work until a model has seen these tiles."""
    candidates = [Candidate(each.score, each.histograms) for each in signatures]
    priorities = loop.strategy.priorities(candidates, loop.rng, cold=True)
    for entry, candidate, priority in zip(entries, candidates, priorities, strict=True):
        entry.priority, entry.difficulty = priority, candidate.difficulty


def _unused(name: str, taken: set[str]) -> str:
    """Tiles are exported under their names, so no two may share one, in any letter case."""
    candidates = (f"{name}-{n}" if n > 1 else name for n in count(1))
    unused = next(candidate for candidate in candidates if candidate.casefold() not in taken)
    taken.add(unused.casefold())
    return unused
