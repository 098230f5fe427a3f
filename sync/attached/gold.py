"""A project's gold: annotations starred as ground truth, and masks from a folder."""

from pathlib import Path

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Answer, Assignment, Entry, Label, ProjectTask
from campaign.states import Outcome, Purpose, Role, Staleness
from imagery.any_mask import open_any_mask
from imagery.errors import ImageryError
from imagery.matching import images_in
from imagery.raster import open_raster
from label_configs.links import file_name
from sync import holdout
from sync.attached import order
from sync.attached.admit import admit
from sync.attached.projects import Served
from sync.errors import SyncError
from sync.given import Given, take_gold
from sync.loop import Loop
from sync.score import ENOUGH_GOLD

FETCH_SECONDS = 600


def take_starred(served: Served, session: Session) -> None:
    """As gold, but never most of the labels: the other stars are trusted labels to train on."""
    loop = served.loop
    learned = Entry.question == loop.kind.learned.name
    stars = (
        select(Answer.entry_id)
        .join(Entry)
        .correlate(None)
        .where(
            Answer.starred,
            Answer.counts,
            Answer.outcome == Outcome.ANSWERED,
            Answer.id > Entry.appealed_after,
        )
    )
    # Those that most people have answered score them at once.
    answers = (
        select(func.count()).where(Answer.entry_id == Entry.id, Answer.counts).scalar_subquery()
    )
    starred = select(Entry).where(learned, Entry.role == Role.WORK, Entry.id.in_(stars))
    by_role = select(Entry.role, func.count()).join(Label).where(learned).group_by(Entry.role)
    labels = dict(session.execute(by_role).all())
    most = max(ENOUGH_GOLD, sum(labels.values()) // 2) - labels.get(Role.GOLD, 0)
    room = max(0, min(most, holdout.room(loop, session, Role.GOLD)))
    for entry in session.scalars(starred.order_by(answers.desc(), Entry.id).limit(room)).all():
        entry.role = Role.GOLD
    _score_earlier_answers(session)


def take_masks(served: Served, session: Session, folder: Path) -> int:
    """Masks are matched to either of a task's images by name. Gives the count of new gold."""
    loop, masks = served.loop, images_in(folder)
    if not loop.kind.draws:
        raise SyncError("This project asks for no drawing. Star its true annotations instead.")
    named = {
        number: masks[stem]
        for number, links in session.execute(select(ProjectTask.id, ProjectTask.links))
        for stem in (file_name(link).stem.casefold() for link in links)
        if stem in masks
    }
    if not named:
        raise ImageryError(
            f"No mask in {folder} is named like a task's image. Give each mask its image's name."
        )
    is_drawn = ProjectTask.id.in_(
        loop.rng.permutation(list(named))[: 2 * holdout.MOST_GOLD].tolist()
    )
    admit(served, session, FETCH_SECONDS, is_drawn)
    rows = session.execute(order.tasks(loop, is_drawn)).all()
    given = [_read(loop, named[task.id], entry) for task, entry in rows]
    taken = take_gold(loop, session, given)
    _score_earlier_answers(session)
    return taken


def _read(loop: Loop, path: Path, entry: Entry) -> Given:
    with open_raster(path) as raster, open_any_mask(path, None, loop.kind.classes) as file:
        mask = file.read(raster.grid.whole)
    if mask.shape != (entry.tile.height, entry.tile.width):
        raise ImageryError(
            f"{path} is {mask.shape[1]} x {mask.shape[0]} pixels but its image is "
            f"{entry.tile.width} x {entry.tile.height}. Give them one size."
        )
    return Given.of(entry, mask)


def _score_earlier_answers(session: Session) -> None:
    """Whoever answered a task before it was gold is measured by it too."""
    gold = select(Entry.id).where(Entry.role == Role.GOLD)
    earlier = Assignment.entry_id.in_(gold), Assignment.purpose != Purpose.GOLD
    answered = select(Assignment.entry_id).where(*earlier)
    queries.mark_stale(session, Staleness.URGENT, Entry.id.in_(answered))
    session.execute(update(Assignment).where(*earlier).values(purpose=Purpose.GOLD))
    session.commit()
