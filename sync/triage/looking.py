"""Adding what a pretrained encoder sees to each tile's signature, in the background."""

from itertools import tee
from time import monotonic

from sqlalchemy import select, update
from sqlalchemy.orm import joinedload

from campaign import facts
from campaign.schema import Entry, Signature
from imagery.errors import ImageryError
from imagery.render import Stretch, render
from sync.kinds.kind import TRIAGE
from sync.loop import Loop
from sync.tiles import read_tiles

CHUNK = 128


def look(loop: Loop, seconds: float) -> bool:
    """Says whether time ran out first."""
    if not (loop.settings.triage.enabled and loop.kind.asks(TRIAGE)):
        return False
    deadline = monotonic() + seconds
    unseen = (
        select(Entry)
        .join(Signature, Signature.tile_id == Entry.tile_id)
        .where(Entry.question == TRIAGE, Signature.looks.is_(None))
        .options(joinedload(Entry.tile))
    )
    failures: list[ImageryError] = []
    with loop.campaign.session() as session:
        while not failures and (entries := session.scalars(unseen.limit(CHUNK)).all()):
            from ml_backend.relevance.looks import looks_of

            if monotonic() > deadline:
                return True
            ours, theirs = tee(read_tiles(loop, entries, failures))
            pictures = (
                [render(pixels, n, Stretch(**s)) for n, s in enumerate(entry.tile.scene.stretches)]
                for entry, pixels, _ in theirs
            )
            rows = [
                {"tile_id": entry.tile_id, "looks": looks.astype("<f2").tobytes()}
                for looks, (entry, _, _) in zip(looks_of(pictures), ours, strict=True)
            ]
            session.execute(update(Signature), rows)
            if len(entries) < CHUNK:
                facts.TRIAGE_FIT.set(session, (0, 0))
            session.commit()
    if failures:
        raise failures[0]
    return False
