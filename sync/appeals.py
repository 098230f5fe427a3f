"""The admin's word on one tile. Each is kept on its entry, so that merging again respects it."""

from collections.abc import Callable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Entry, Tile
from campaign.states import Appeal, Role, Source, Stage, Staleness
from sync.aggregate import aggregate
from sync.errors import SyncError
from sync.loop import SYNC_LOCK, Loop
from sync.score import score
from sync.triage.gate import infer_verdict

Action = Callable[[Loop, Session, Entry], None]


def act(loop: Loop, entry_id: int, action: Action) -> str:
    """Gives the tile's name. Its label and people's scores follow at once."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        entry = session.get_one(Entry, entry_id)
        action(loop, session, entry)
        entry.staleness = Staleness.URGENT
        aggregate(loop, session, backlog=0)
        score(loop, session)
        return entry.tile.name


def entry_named(loop: Loop, name: str) -> int:
    """Of the main question, where a tile has several."""
    theirs = select(Entry.id).join(Entry.tile).where(Tile.name == name)
    main_first = Entry.question != loop.kind.learned.name, Entry.id.desc()
    with loop.campaign.session() as session:
        if found := session.scalar(theirs.order_by(*main_first).limit(1)):
            return found
    raise SyncError(f"There is no tile {name}. The console's Tiles page lists them.")


def review(loop: Loop, session: Session, entry: Entry) -> None:
    """Send it to an expert, whose answer is final."""
    _check_not_gold(entry)
    if loop.kind.rules_of(entry.question).is_panel:
        raise SyncError("A panel of experts answers this tile. Reopen it for one more of them.")
    has_seen = select(Entry.id).where(Entry.id == entry.id, queries.reviewed_by(Annotator.id))
    experts = _experts(session)
    seen = select(Annotator.id).where(Annotator.expert, has_seen.exists())
    if experts and experts <= set(session.scalars(seen)):
        raise SyncError("Every expert has answered this tile. One can edit their answer.")
    _appeal(session, entry, Appeal.REVIEW)


def reopen(loop: Loop, session: Session, entry: Entry) -> None:
    """Ask one more person. A given label is dropped, and an expert's becomes one vote."""
    _check_not_gold(entry)
    if loop.campaign.project and entry.question != loop.kind.learned.name:
        raise SyncError(f"A task is reopened as a whole. Reopen its {loop.kind.learned.name}.")
    _appeal(session, entry, Appeal.ANSWER)


def make_gold(loop: Loop, session: Session, entry: Entry) -> None:
    """Take its label as the truth or, if it has none, have an expert draw one."""
    if entry.role != Role.WORK or entry.question != loop.kind.learned.name:
        raise SyncError(
            "Only work can become gold, and not validation or a sample. Choose another."
        )
    if entry.label is None and not _experts(session):
        raise SyncError("This tile has no label to be its truth. Name an expert to draw one first.")
    if entry.label is None and facts.ENDED.get(session):
        raise SyncError("The campaign has ended, so no expert is asked. Choose a labelled tile.")
    entry.role, entry.appeal = Role.GOLD, None
    if entry.label is None:
        entry.stage = Stage.REVIEW
    elif entry.label.source != Source.EXPERT:
        entry.label.source, entry.label.confidence = Source.GIVEN, 1.0
    infer_verdict(loop, session, entry)


def retire_gold(loop: Loop, session: Session, entry: Entry) -> None:
    """Drop a truth that is wrong. Nobody is scored on it, and their answers make its label."""
    if entry.role != Role.GOLD:
        raise SyncError("This tile is not gold. To have its label corrected, reopen it.")
    same_truth = select(Entry).where(Entry.tile_id == entry.tile_id, Entry.role == Role.GOLD)
    for each in session.scalars(same_truth).all():
        each.role, each.staleness = Role.WORK, Staleness.URGENT
        _appeal(session, each, None)
        for answer in session.scalars(select(Answer).filter_by(entry_id=each.id)).all():
            if answer.points:
                answer.annotator.points -= answer.points
                answer.points = 0


ACTIONS: dict[str, tuple[Action, str]] = {
    "review": (review, "Sent {} to review."),
    "reopen": (reopen, "Reopened {}."),
    "gold": (make_gold, "Made {} gold."),
    "retire": (retire_gold, "Retired the gold of {}."),
}


def _appeal(session: Session, entry: Entry, appeal: Appeal | None) -> None:
    entry.appeal, entry.is_reopened = appeal, True
    entry.appealed_after = session.scalar(select(func.max(Answer.id))) or 0
    if entry.label and entry.label.source == Source.GIVEN:
        entry.label = None


def _check_not_gold(entry: Entry) -> None:
    if entry.role == Role.GOLD:
        raise SyncError("This tile is gold. If its truth is wrong, retire it first.")


def _experts(session: Session) -> set[int]:
    return {p.id for p in queries.annotators(session) if p.expert and p.working}
