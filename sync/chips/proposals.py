"""Which class each chip is proposed as."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session, aliased, contains_eager

from campaign.queries import batches
from campaign.schema import Assignment, Chip, Entry, Tile
from campaign.states import Role, Stage
from ml_backend.learner import Model
from sync.loop import SYNC_LOCK, Loop
from sync.tiles import predict_tiles, window_of

MOST_AT_ONCE = 2000
MOST_TRIES = 3  # Proposals for one chip.


def propose(loop: Loop, chip: Chip, number: int) -> None:
    name = loop.kind.classes.names[number]
    chip.entry.proposed = number
    chip.entry.pile = f"{name}, {chip.region}"[:255] if chip.region else name[:255]


def propose_by(loop: Loop, session: Session, model: Model, ranking: int) -> None:
    """In place of guesses that nobody has seen, and afresh for chips that were turned down."""
    is_unasked = ~exists().where(Assignment.entry_id == Entry.id)
    guessed = _chips(loop).where(Chip.is_guess, Entry.stage == Stage.FRESH, is_unasked)
    later = aliased(Chip)
    refused = _chips(loop).where(
        Entry.stage == Stage.SETTLED,
        Entry.role != Role.GOLD,
        Entry.label.has(choice=0),
        Chip.tries < MOST_TRIES,
        ~exists().where(later.name == Chip.name, later.tries > Chip.tries),
    )
    first = (
        guessed.order_by(Entry.ranking.desc(), Entry.priority.desc()),
        refused.order_by(func.random()),
    )
    chips = {c.entry: c for query in first for c in session.scalars(query.limit(MOST_AT_ONCE))}
    chances = {e: found.probability.ravel() for e, (found,) in predict_tiles(loop, chips, [model])}
    tried = _tried(loop, session, [chip.name for chip in chips.values()])
    with loop.campaign.lock(SYNC_LOCK):
        still_free = {
            entry
            for ids in batches([entry.id for entry in chances])
            for entry in session.scalars(
                guessed.with_only_columns(Entry.id).where(Entry.id.in_(ids))
            )
        }
        for entry, chance in chances.items():
            chip = chips[entry]
            is_refused = entry.stage == Stage.SETTLED
            chance[[n for tries, n in tried[chip.name] if tries < chip.tries + is_refused]] = -1
            if chance.max() < 0 or not (is_refused or entry.id in still_free):
                continue
            if is_refused:
                session.add(chip := again(chip, ranking))
            propose(loop, chip, int(chance.argmax()))
        session.commit()


def _tried(loop: Loop, session: Session, names: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
    """For each chip's name, the number of each try and the class that it proposed."""
    found = defaultdict(list)
    for batch in batches(names):
        rows = select(Chip.name, Chip.tries, Entry.proposed, Entry.question).join(Chip.entry)
        for name, tries, proposed, question in session.execute(rows.where(Chip.name.in_(batch))):
            if question == loop.kind.learned.name and proposed is not None:
                found[name].append((tries, proposed))
    return found


def _chips(loop: Loop) -> Select[Chip]:
    chips = select(Chip).join(Chip.entry).where(Entry.question == loop.kind.learned.name)
    return chips.options(contains_eager(Chip.entry))


def again(chip: Chip, ranking: int) -> Chip:
    """The same ground, to be proposed as another class."""
    old, tries = chip.entry.tile, chip.tries + 1
    kept = {"scene": old.scene, "has_gaps": old.has_gaps, "outline": old.outline}
    tile = Tile(name=f"{old.name}~{tries}", **kept, **window_of(old)._asdict())
    alike = {
        name: getattr(chip.entry, name) for name in ("question", "role", "priority", "difficulty")
    }
    where = {
        name: getattr(chip, name) for name in ("name", "region", "place", "longitude", "latitude")
    }
    return Chip(
        entry=Entry(tile=tile, ranking=ranking, **alike), is_guess=True, tries=tries, **where
    )
