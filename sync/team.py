"""Who is on the team, and their queues."""

from datetime import datetime

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.schema import Annotator, Answer, Assignment, Entry, Queue
from campaign.states import Delivery, Stage, Staleness
from sync.channels.protocol import Channel, QueueSpec
from sync.errors import SyncError
from sync.loop import SYNC_LOCK, Loop


def welcome(loop: Loop, channel: Channel) -> bool:
    """Enrol whoever has signed up, and say whether anyone has.

    Those who were members before the campaign first looked, the owner among them, did not come for
    it. They get a queue only if the admin enrols them.
    """
    members = channel.members()
    with loop.campaign.session() as session:
        is_first_look = facts.CHANNEL.get(session) != channel.name
        if not is_first_look and set(members) <= set(session.scalars(select(Annotator.email))):
            return False
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        facts.CHANNEL.set(session, channel.name)
        for email in members:
            annotator_named(session, email, channel.now(), enrolled=not is_first_look)
        queries.mark_stale(session, Staleness.BACKLOG, Entry.stage == Stage.STALLED)
    return True


def annotator_named(
    session: Session, email: str, now: datetime, *, enrolled: bool = True
) -> Annotator:
    annotator = session.scalar(select(Annotator).where(Annotator.email == email))
    if annotator is None:
        annotator = Annotator(email=email, enrolled=enrolled, last_active=now)
        session.add(annotator)
        session.flush()
    return annotator


def decide(loop: Loop, email: str, **decision: bool | None) -> None:
    """The admin's word on someone: `enrolled`, `expert` or `paused_by_admin`."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        annotator = session.scalar(select(Annotator).where(Annotator.email == email.lower()))
        if annotator is None:
            raise SyncError(
                f"Nobody has signed up as {email}. Check the spelling with `terraloop annotators`, "
                "or send them the invite link that `terraloop up` prints."
            )
        for name, value in decision.items():
            setattr(annotator, name, value)
        reconsider(session, annotator)


def reconsider(session: Session, annotator: Annotator) -> None:
    """Have everything that rests on a person's standing merged again."""
    theirs = select(Answer.entry_id).where(Answer.annotator_id == annotator.id)
    queries.mark_stale(session, Staleness.SOON, Entry.id.in_(theirs))
    # Whether anyone is left to ask may have changed too.
    queries.mark_stale(session, Staleness.BACKLOG, Entry.stage.in_([Stage.DOUBTFUL, Stage.STALLED]))


def add_queues(loop: Loop, session: Session, now: datetime) -> None:
    """A new one for each question that an enrolled person lacks.

    A question gets none until it has something to ask. So nor does a campaign without imagery,
    which may be there only to serve a team's own projects.
    """
    is_open = Entry.stage.in_(set(Stage) - {Stage.HELD, Stage.SETTLED})
    asked = [
        question.name
        for question in loop.kind.questions
        if session.scalar(select(exists().where(is_open, Entry.question == question.name)))
    ]
    existing = set(session.execute(select(Queue.annotator_id, Queue.question)).all())
    session.add_all(
        Queue(annotator_id=person.id, question=question, last_active=now)
        for person in session.scalars(
            select(Annotator).where(Annotator.enrolled).order_by(Annotator.id)
        ).all()
        for question in asked
        if (person.id, question) not in existing and loop.kind.rules_of(question).admits(person)
    )
    session.commit()


def open_queue(loop: Loop, channel: Channel, session: Session, queue: Queue) -> str:
    """Bring the channel's side of a queue up to date. If it was lost, start it afresh."""
    owner = queue.annotator
    spec = QueueSpec(queue.id, owner.email, loop.kind.form(queue.question), not owner.working)
    address = channel.open(spec, queue.address)
    if address != queue.address:
        queue.address, queue.cursor = address, None
        in_flight = Assignment.delivery.in_([*queries.OUTSTANDING, Delivery.RECALLED])
        session.execute(
            update(Assignment)
            .where(Assignment.queue_id == queue.id, in_flight)
            .values(delivery=Delivery.WITHDRAWN)
        )
        session.commit()
    return address
