"""The database. A change here needs a migration beside it."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Double,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    UniqueConstraint,
    func,
)
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from campaign.columns import Array, Bytes, Json, Moment, Name, PackedJson, Prose, Whole
from campaign.states import (
    Appeal,
    Delivery,
    Doubt,
    Fate,
    Outcome,
    Promotion,
    Purpose,
    Role,
    Source,
    Stage,
    Staleness,
)
from label_configs.results import Mask


class Base(DeclarativeBase):
    # SQLite can only alter constraints that have names.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Name,
        int: Whole,
        bytes: Bytes,
        float: Double,
        datetime: Moment,
        StrEnum: Enum(StrEnum, native_enum=False, length=16),
    }


class Scene(Base):
    """The source files of one place, one for each date. They are read where they lie."""

    __tablename__ = "scene"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    dates: Mapped[list[dict[str, Any]]] = mapped_column(Json)  # Acquisitions.
    layout: Mapped[list[Any]] = mapped_column(Json)  # Dates, bands and depth.
    stretches: Mapped[list[dict[str, Any]]] = mapped_column(Json)
    tile_size: Mapped[int] = mapped_column(default=0)
    outline: Mapped[list[list[float]] | None] = mapped_column(Json)
    shift: Mapped[dict[str, Any] | None] = mapped_column(Json)  # As it was measured.
    aoi: Mapped[str | None] = mapped_column(Prose)  # As WKT, in its columns and rows.
    about: Mapped[dict[str, Any] | None] = mapped_column(Json)  # A photo's site and view.
    is_layer: Mapped[bool] = mapped_column(default=False)  # It was added only to be shown.


class Tile(Base):
    __tablename__ = "tile"
    __table_args__ = (Index("ix_tile_place", "scene_id", "top", "left"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    scene_id: Mapped[int] = mapped_column(ForeignKey("scene.id"))
    name: Mapped[str] = mapped_column(unique=True)
    left: Mapped[int]
    top: Mapped[int]
    width: Mapped[int]
    height: Mapped[int]
    has_gaps: Mapped[bool]  # Whether any pixel is nodata, short of a rim that resampling takes.
    outline: Mapped[list[list[float]] | None] = mapped_column(Json)  # Corners, in degrees.

    scene: Mapped[Scene] = relationship(lazy="joined", innerjoin=True)


class Signature(Base):
    """What a tile's change looks like. The vectors are of little-endian 16-bit floats."""

    __tablename__ = "signature"

    tile_id: Mapped[int] = mapped_column(ForeignKey("tile.id"), primary_key=True)
    score: Mapped[float]
    histograms: Mapped[bytes]
    looks: Mapped[bytes | None]  # To a pretrained encoder. Only triage has a use for them.

    tile: Mapped[Tile] = relationship(innerjoin=True)


class Entry(Base):
    """A row of the pool: one question on one tile."""

    __tablename__ = "entry"
    __table_args__ = (
        UniqueConstraint("tile_id", "question"),
        Index("ix_entry_ranking", "stage", "question", "role", "ranking", "priority"),
        Index("ix_entry_role", "role", "question"),
        Index("ix_entry_pile", "pile", "stage", "role", "ranking", "priority"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    tile_id: Mapped[int] = mapped_column(ForeignKey("tile.id"))
    question: Mapped[str]
    role: Mapped[Role] = mapped_column(default=Role.WORK)
    stage: Mapped[Stage] = mapped_column(default=Stage.FRESH)
    votes: Mapped[int] = mapped_column(default=0)  # The answers that its label is merged from.
    # That it has cost, whether or not they are heard. Those to gold aside.
    answers: Mapped[int] = mapped_column(default=0)
    doubt: Mapped[Doubt | None]
    # Higher is sooner, and harder. Both compare only within one ranking.
    priority: Mapped[float]
    difficulty: Mapped[float]
    ranking: Mapped[int] = mapped_column(default=0)  # 0 is the cold start.
    staleness: Mapped[int] = mapped_column(default=Staleness.CURRENT, index=True)
    inherited: Mapped[bool] = mapped_column(default=False)  # The team had finished it already.
    is_reopened: Mapped[bool] = mapped_column(default=False)  # A model contradicted its label.
    proposed: Mapped[int | None]  # The class that a chip's answer says yes or no to.
    pile: Mapped[str | None]
    appeal: Mapped[Appeal | None]
    appealed_after: Mapped[int] = mapped_column(default=0)  # The newest answer at the time.

    tile: Mapped[Tile] = relationship(innerjoin=True)
    label: Mapped["Label | None"] = relationship(
        back_populates="entry", cascade="all, delete-orphan"
    )


class Label(Base):
    __tablename__ = "label"

    entry_id: Mapped[int] = mapped_column(ForeignKey("entry.id"), primary_key=True)
    value: Mapped[Mask] = mapped_column(Array, deferred=True)
    choice: Mapped[int | None]  # The same, where it is one class.
    confidence: Mapped[float]
    source: Mapped[Source]
    method: Mapped[str | None]
    answer_ids: Mapped[list[int]] = mapped_column(Json)
    # Rises across the campaign whenever a value changes, so that "new since" is one comparison.
    serial: Mapped[int] = mapped_column(index=True)

    entry: Mapped[Entry] = relationship(back_populates="label")


class Chip(Base):
    """Where a chip is. One that is turned down comes again, under its name, as another class."""

    __tablename__ = "chip"

    entry_id: Mapped[int] = mapped_column(ForeignKey("entry.id"), primary_key=True)
    name: Mapped[str] = mapped_column(index=True)
    tries: Mapped[int] = mapped_column(default=1)
    is_guess: Mapped[bool]  # Whether a model may propose another class.
    region: Mapped[str] = mapped_column(Prose)
    place: Mapped[str] = mapped_column(Prose)
    longitude: Mapped[float | None]
    latitude: Mapped[float | None]

    entry: Mapped[Entry] = relationship(innerjoin=True)


class AreaPoint(Base):
    """A pixel that was drawn at random from a map. It is the middle of its entry's tile."""

    __tablename__ = "area_point"

    entry_id: Mapped[int] = mapped_column(ForeignKey("entry.id"), primary_key=True)
    sample: Mapped[int] = mapped_column(index=True)
    stratum: Mapped[int]

    entry: Mapped[Entry] = relationship(innerjoin=True)


class Annotator(Base):
    __tablename__ = "annotator"

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)
    enrolled: Mapped[bool]  # Only the enrolled get a queue.
    expert: Mapped[bool] = mapped_column(default=False)
    last_active: Mapped[datetime]
    score: Mapped[dict[str, Any] | None] = mapped_column(Json)  # On their main question.
    # By question: accuracy, or IoU once the truth has held some change.
    skills: Mapped[dict[str, float]] = mapped_column(Json, default=dict)
    proven: Mapped[bool] = mapped_column(default=False)
    below_bar: Mapped[bool] = mapped_column(default=False)
    paused_by_admin: Mapped[bool | None]  # None leaves it to the score.
    points: Mapped[int] = mapped_column(default=0)
    needs_scoring: Mapped[bool] = mapped_column(default=False)

    @hybrid_property
    def paused(self) -> bool:
        if self.paused_by_admin is None:
            return self.below_bar and not self.expert
        return self.paused_by_admin

    @paused.inplace.expression
    @classmethod
    def _paused(cls) -> ColumnElement[bool]:
        return func.coalesce(cls.paused_by_admin, cls.below_bar & ~cls.expert)

    @hybrid_property
    def working(self) -> bool:
        return self.enrolled and not self.paused

    @working.inplace.expression
    @classmethod
    def _working(cls) -> ColumnElement[bool]:
        return cls.enrolled & ~cls.paused


class Queue(Base):
    """Where one annotator gets one question. `address` and `cursor` belong to the channel."""

    __tablename__ = "queue"
    __table_args__ = (
        UniqueConstraint("annotator_id", "question"),
        Index("ix_queue_active", "question", "last_active"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    annotator_id: Mapped[int] = mapped_column(ForeignKey("annotator.id"))
    question: Mapped[str]
    address: Mapped[str | None]
    cursor: Mapped[str | None]
    pile: Mapped[str | None]  # That its owner has chosen.
    seconds: Mapped[float | None]  # That they have lately taken over a task.
    last_active: Mapped[datetime]

    annotator: Mapped[Annotator] = relationship(lazy="joined", innerjoin=True)


class Assignment(Base):
    __tablename__ = "assignment"
    __table_args__ = (
        Index("ix_assignment_delivery", "delivery", "queue_id"),
        Index("ix_assignment_holder", "entry_id", "delivery", "queue_id"),
        Index("ix_assignment_purpose", "queue_id", "purpose"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)  # Random: all that the channel learns of it.
    entry_id: Mapped[int] = mapped_column(ForeignKey("entry.id"))
    queue_id: Mapped[int] = mapped_column(ForeignKey("queue.id"))
    purpose: Mapped[Purpose]
    delivery: Mapped[Delivery] = mapped_column(default=Delivery.PLANNED)
    task: Mapped[str | None]  # The channel's name for it.
    version: Mapped[int]  # The live version when it was planned, or 0.
    ranking: Mapped[int]  # The ranking that it was picked from.
    # The model's mask or, for a review, the merged label. It is a pre-label only if shown.
    proposal: Mapped[Mask | None] = mapped_column(Array, deferred=True)
    shown: Mapped[bool]
    note: Mapped[str | None] = mapped_column(Prose)  # What a card says.

    entry: Mapped[Entry] = relationship(innerjoin=True)

    @property
    def prelabel(self) -> Mask | None:
        return self.proposal if self.shown else None


class Answer(Base):
    """One revision of one submission. Edits and deletions add rows; none is ever removed."""

    __tablename__ = "answer"
    __table_args__ = (
        UniqueConstraint("assignment_id", "submission", "revision"),
        Index("ix_answer_counted", "entry_id", "annotator_id", "counts"),
        Index("ix_answer_outcome", "annotator_id", "counts", "outcome"),
        Index("ix_answer_checked", "annotator_id", "checked_on"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    entry_id: Mapped[int] = mapped_column(ForeignKey("entry.id"))
    annotator_id: Mapped[int] = mapped_column(ForeignKey("annotator.id"))
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignment.id"))
    task: Mapped[str]
    submission: Mapped[str]
    revision: Mapped[int]
    outcome: Mapped[Outcome]
    result: Mapped[Any] = mapped_column(PackedJson, nullable=True, deferred=True)  # As pulled.
    value: Mapped[Mask | None] = mapped_column(Array, deferred=True)
    choice: Mapped[int | None]  # The same, where it is one class.
    points: Mapped[int | None]  # Once its author has been told whether it was right.
    by_expert: Mapped[bool] = mapped_column(default=False)  # When it was given, or starred.
    starred: Mapped[bool] = mapped_column(default=False)  # As ground truth, in a team's project.
    seconds: Mapped[float | None]
    submitted_at: Mapped[datetime]

    # The rest is derived from the rows above.
    counts: Mapped[bool] = mapped_column(default=False)  # One for each person and entry, at most.
    checked_on: Mapped[Purpose | None]  # GOLD or REVIEW, once there is a truth to compare with.
    checked_against: Mapped[str | None]  # The truth's serial and count of classes, as in 17/2.
    confusion: Mapped[list[list[int]] | None] = mapped_column(Json)
    prelabel_confusion: Mapped[list[list[int]] | None] = mapped_column(Json)
    habit: Mapped[dict[str, Any] | None] = mapped_column(Json)

    annotator: Mapped[Annotator] = relationship(innerjoin=True)
    assignment: Mapped[Assignment] = relationship(innerjoin=True)


class Deletion(Base):
    """The last revision of a submission that the channel no longer has."""

    __tablename__ = "deletion"
    __table_args__ = (Index("ix_deletion_fate", "fate", "at"),)

    answer_id: Mapped[int] = mapped_column(ForeignKey("answer.id"), primary_key=True)
    at: Mapped[datetime]
    fate: Mapped[Fate] = mapped_column(default=Fate.NOTICED)

    answer: Mapped[Answer] = relationship(innerjoin=True)


class ProjectTask(Base):
    """A task of a team's own project, under Label Studio's id. It is a tile once it is fetched."""

    __tablename__ = "project_task"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    links: Mapped[list[str]] = mapped_column(Json)
    shuffle: Mapped[int]  # A random order, in which the chips of one scene stay together.
    tile_id: Mapped[int | None] = mapped_column(ForeignKey("tile.id"), unique=True)
    problem: Mapped[str | None] = mapped_column(Prose)  # Why its images could not be fetched.
    retry_at: Mapped[datetime | None]

    # As Label Studio has it.
    changed_at: Mapped[str]
    annotations: Mapped[int] = mapped_column(default=0)  # Without skips.
    overlap: Mapped[int]
    is_open: Mapped[bool]
    is_deleted: Mapped[bool] = mapped_column(default=False)
    has_history: Mapped[bool] = mapped_column(default=False)  # Anyone has ever submitted.
    # Its submissions, from when they are pulled until they are answers.
    pulled: Mapped[list[Any] | None] = mapped_column(PackedJson, deferred=True)

    # As the team had it, before Terraloop had a say.
    own_overlap: Mapped[int | None]
    inherited: Mapped[bool] = mapped_column(default=False)

    # Its prediction.
    is_wanted: Mapped[bool] = mapped_column(default=False)  # Label Studio asked, and waits.
    ranking: Mapped[int | None]  # Of the edition that it is from.
    place: Mapped[int | None]  # In that edition's order.

    tile: Mapped[Tile | None] = relationship()


class Request(Base):
    """A task that Label Studio asked the backend about, until a sync has taken note."""

    __tablename__ = "request"

    id: Mapped[int] = mapped_column(primary_key=True)
    task: Mapped[int]
    ranking: Mapped[int | None]  # Of the edition that it got a prediction from, if it got one.


class Version(Base):
    """A trained or imported model, whose weights are `models/<id>.safetensors`."""

    __tablename__ = "version"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    added_at: Mapped[datetime]
    imported_from: Mapped[str | None]  # The file's name.
    started_from: Mapped[int | None]  # The version whose weights its training began with.
    training_tiles: Mapped[int]
    # The serial of each label that it was trained on, by the tile's name.
    labels: Mapped[dict[str, int]] = mapped_column(PackedJson, deferred=True)
    record: Mapped[dict[str, Any]] = mapped_column(Json, deferred=True)  # As in its file.

    # What validation said at the time.
    promotion: Mapped[Promotion]
    validation_tiles: Mapped[int]
    f1: Mapped[float | None]
    saving: Mapped[float | None]  # The share of the drawing that its pre-labels save.
    gain: Mapped[dict[str, Any] | None] = mapped_column(Json)  # Over half the labels.


class Fact(Base):
    """A value that the campaign has one of. `campaign.facts` lists them."""

    __tablename__ = "fact"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Any] = mapped_column(Json, nullable=True)
