"""What has happened in a campaign: its log, and the long jobs that admins ask for."""

from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, Session, mapped_column

from campaign.columns import Json, Prose
from campaign.schema import Base

LONGEST_TEXT = 2000


class Topic(StrEnum):
    LOGIN = auto()
    REFUSED = auto()  # A login that failed.
    ACTION = auto()
    FAILURE = auto()  # Of a background job.
    RECOVERY = auto()


class Event(Base):
    __tablename__ = "event"
    __table_args__ = (Index("ix_event_topic", "topic", "at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    topic: Mapped[Topic]
    actor: Mapped[str]  # A person, or a job.
    address: Mapped[str | None]  # Of their browser.
    text: Mapped[str] = mapped_column(Prose)


class JobState(StrEnum):
    WAITING = auto()
    RUNNING = auto()
    DONE = auto()
    FAILED = auto()


class Job(Base):
    """Work that takes too long for a request, such as an export."""

    __tablename__ = "job"

    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    request: Mapped[dict[str, Any]] = mapped_column(Json)
    state: Mapped[JobState] = mapped_column(default=JobState.WAITING, index=True)
    done: Mapped[float] = mapped_column(default=0)  # A share.
    asked_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    figures: Mapped[dict[str, Any] | None] = mapped_column(Json)
    file: Mapped[str | None]  # To download, in the job's folder.
    problem: Mapped[str | None] = mapped_column(Prose)


def note(
    session: Session, topic: Topic, actor: str, text: str, address: str | None = None
) -> Event:
    event = Event(
        at=datetime.now(UTC),
        topic=topic,
        actor=actor[:255],
        address=address,
        text=text[:LONGEST_TEXT],
    )
    session.add(event)
    return event
