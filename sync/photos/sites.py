"""Each site's shares of the classes, from people's labels or else from the model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import shapely
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from campaign import facts
from campaign.files import write_whole
from campaign.schema import Entry, Label, Tile
from imagery.errors import ImageryError
from imagery.features import Feature
from imagery.masks import NODATA, Mask
from imagery.photos import DOWN
from ml_backend.objects import ObjectFinder, can_find_objects
from ml_backend.progress import Progress, quietly
from sync.errors import SyncError
from sync.loop import Loop
from sync.photos.finding import COPIES
from sync.tiles import predict_tiles, shown

LEADING = 4


def features(loop: Loop, progress: Progress = quietly) -> list[Feature]:
    names = loop.kind.classes.names
    counts: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    labelled, positions = Counter[str](), dict[str, list[float]]()
    for entry, mask in _masks(loop, progress):
        about = entry.tile.scene.about or {}
        site, is_down = about["site"], about["direction"] == DOWN
        shares = np.bincount(mask[mask != NODATA], minlength=len(names)) / mask.size
        counts[site].append(shares * (loop.settings.photos.down_weight if is_down else 1))
        labelled[site] += entry.label is not None
        positions[site] = positions.get(site) or about["position"]
    return [
        Feature(
            shapely.Point(positions[site]) if positions[site] else None,
            {"site": site, "photos": len(counts[site]), "labelled": labelled[site]}
            | _shares(np.sum(counts[site], axis=0), names),
        )
        for site in sorted(counts)
    ]


def _shares(counts: NDArray[np.float64], names: Sequence[str]) -> dict[str, object]:
    """A tie goes to the class that comes first in the legend."""
    shares = (counts / (counts.sum() or 1)).round(4)
    order = [names[n] for n in np.argsort(-shares, kind="stable") if shares[n]] + [""] * LEADING
    leading: dict[str, object] = {f"label_{n + 1}": order[n] for n in range(LEADING)}
    return leading | {f"share {name}": float(x) for name, x in zip(names, shares, strict=True)}


def _masks(loop: Loop, progress: Progress) -> Iterator[tuple[Entry, Mask]]:
    finder = cache(lambda: ObjectFinder(loop.settings.photos.detector, loop.settings.assist.model))
    with loop.campaign.session() as session:
        loaded = joinedload(Entry.tile), joinedload(Entry.label)
        entries = session.scalars(select(Entry).options(*loaded)).all()
        unlabelled, version = [e for e in entries if not e.label], facts.LIVE_VERSION.get(session)
        if unlabelled and not version:
            raise SyncError(
                "There is no model yet for the photos that lack a label. Export once there is."
            )
        for entry in (entry for entry in entries if entry.label):
            yield entry, session.scalars(select(Label.value).filter_by(entry_id=entry.id)).one()
    done, finds_objects = 0, unlabelled and can_find_objects(loop.settings.photos.detector)
    models = [loop.model(version)] if unlabelled else []
    for done, (entry, (prediction,)) in enumerate(predict_tiles(loop, unlabelled, models), 1):
        mask = prediction.mask
        if finds_objects:
            mask = mask * ~_objects(loop, entry.tile, finder)
        yield entry, mask
        progress(done / len(unlabelled))
    if done < len(unlabelled):
        raise ImageryError(
            f"Some photos in {loop.campaign.folder / COPIES} are lost. Add them again."
        )


def _objects(loop: Loop, tile: Tile, finder: Callable[[], ObjectFinder]) -> NDArray[np.bool_]:
    """Kept, since they take seconds and no version changes them."""
    path = loop.campaign.cache(
        "objects", loop.settings.photos.detector.replace("/", "-"), str(tile.id)
    )
    if not path.exists():
        write_whole(path, np.packbits(finder().find(shown(loop, tile, 0))).tobytes())
    bits = np.unpackbits(np.fromfile(path, np.uint8), count=tile.width * tile.height)
    return bits.view(bool).reshape(tile.height, tile.width)
