"""Each chip's class, as a table or a layer."""

import math

import shapely
from sqlalchemy import select

from campaign.schema import Chip, Entry, Label
from campaign.states import Role, Source, Stage
from imagery.features import Feature
from sync.kinds.kind import EXPERT
from sync.loop import Loop


def features(loop: Loop) -> list[Feature]:
    """A row for each proposal to the crowd and each chip of the experts, but no given controls."""
    rows = select(Chip, Entry, Label).join(Chip.entry).outerjoin(Entry.label)
    with loop.campaign.session() as session:
        found = session.execute(
            rows.where(
                (Entry.role != Role.GOLD) | Label.source.is_distinct_from(Source.GIVEN)
            ).order_by(Entry.id)
        ).all()
    return [_feature(loop, *row) for row in found]


def _feature(loop: Loop, chip: Chip, entry: Entry, label: Label | None) -> Feature:
    choice = label.choice if label else None
    proposed = "" if entry.proposed is None else loop.kind.classes.names[entry.proposed]
    answer = "" if choice is None else loop.kind.question(entry.question).legend[choice]
    fields = {
        "id": chip.name,
        "by": "experts" if entry.question == EXPERT else "crowd",
        "class": answer if entry.question == EXPERT else proposed if choice else "",
        "proposed": proposed,
        "answer": answer,
        "confidence": label.confidence if label else math.nan,
        "answers": entry.votes,
        "settled": int(entry.stage == Stage.SETTLED),
        "region": chip.region,
    }
    point = None if chip.longitude is None else shapely.Point(chip.longitude, chip.latitude or 0)
    return Feature(point, fields)
