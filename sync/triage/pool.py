"""The tiles under triage, as arrays."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Row, Select, SQLColumnExpression, select
from sqlalchemy.orm import Session

from campaign.schema import Entry, Label, Signature, Tile
from campaign.states import Role
from imagery.matching import chip_position
from ml_backend.relevance.classifier import UNSEEN, Floats, Pool, Verdicts
from ml_backend.selection.clusters import Clusters
from sync.kinds.kind import TRIAGE


@dataclass(frozen=True)
class Tiles:
    rows: Sequence[Row[Any]]

    @classmethod
    def read(cls, session: Session, *queries: Select[Any]) -> "Tiles":
        """Each query is one of `tiles`."""
        found = {row.id: row for query in queries for row in session.execute(query)}
        return cls([found[entry] for entry in sorted(found)])

    @property
    def ids(self) -> list[int]:
        """Of their entries."""
        return [row.id for row in self.rows]

    @property
    def scores(self) -> Floats:
        return np.array([row.score for row in self.rows])

    @property
    def verdicts(self) -> Verdicts:
        return np.array([UNSEEN if r.choice is None else r.choice for r in self.rows], np.int8)

    @property
    def has_looks(self) -> bool:
        return all(row.looks for row in self.rows)

    def clusters(self) -> Clusters:
        return Clusters.of([np.frombuffer(r.histograms, "<f2") for r in self.rows], self.scores)

    def pool(self) -> Pool:
        """With what the encoder sees in them, once it has seen them all."""
        has_looks = self.has_looks
        packed = b"".join(row.histograms + (row.looks if has_looks else b"") for row in self.rows)
        features = np.frombuffer(packed, "<f2").reshape(len(self.rows), -1)
        return Pool.of(features, self.scores, list(map(_place, self.rows)))


def tiles(*which: SQLColumnExpression[bool]) -> Select[Any]:
    """Never gold."""
    return (
        select(Entry.id, Entry.ranking, Label.choice, Signature.score)
        .add_columns(Signature.histograms, Signature.looks)
        .add_columns(Tile.name, Tile.scene_id, Tile.top, Tile.left, Tile.outline)
        .join(Tile, Tile.id == Entry.tile_id)
        .join(Signature, Signature.tile_id == Entry.tile_id)
        .outerjoin(Label, Label.entry_id == Entry.id)
        .where(Entry.question == TRIAGE, Entry.role == Role.WORK, *which)
    )


def _place(tile: Row[Any]) -> tuple[Hashable, int, int]:
    """The tiles of a scene are named like chips, so both are placed by their names."""
    return chip_position(tile.name) or (tile.scene_id, tile.top, tile.left)
