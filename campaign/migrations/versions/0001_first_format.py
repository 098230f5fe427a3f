"""The first format."""

import sqlalchemy as sa
from alembic import op

from campaign import columns

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "annotator",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("email", columns.Name(), nullable=False),
        sa.Column("enrolled", sa.Boolean(), nullable=False),
        sa.Column("expert", sa.Boolean(), nullable=False),
        sa.Column("last_active", columns.Moment(), nullable=False),
        sa.Column("score", columns.Json(), nullable=True),
        sa.Column("skills", columns.Json(), nullable=False),
        sa.Column("proven", sa.Boolean(), nullable=False),
        sa.Column("below_bar", sa.Boolean(), nullable=False),
        sa.Column("paused_by_admin", sa.Boolean(), nullable=True),
        sa.Column("points", columns.Whole(), nullable=False),
        sa.Column("needs_scoring", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_annotator")),
        sa.UniqueConstraint("email", name=op.f("uq_annotator_email")),
    )
    op.create_table(
        "event",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("at", columns.Moment(), nullable=False),
        sa.Column("topic", sa.String(16), nullable=False),
        sa.Column("actor", columns.Name(), nullable=False),
        sa.Column("address", columns.Name(), nullable=True),
        sa.Column("text", columns.Prose(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_event")),
    )
    op.create_index("ix_event_topic", "event", ["topic", "at"], unique=False)
    op.create_table(
        "fact",
        sa.Column("name", columns.Name(), nullable=False),
        sa.Column("value", columns.Json(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_fact")),
    )
    op.create_table(
        "job",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("title", columns.Name(), nullable=False),
        sa.Column("request", columns.Json(), nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("done", sa.Double(), nullable=False),
        sa.Column("asked_at", columns.Moment(), nullable=False),
        sa.Column("ended_at", columns.Moment(), nullable=True),
        sa.Column("figures", columns.Json(), nullable=True),
        sa.Column("file", columns.Name(), nullable=True),
        sa.Column("problem", columns.Prose(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_job")),
    )
    op.create_index(op.f("ix_job_state"), "job", ["state"], unique=False)
    op.create_table(
        "request",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("task", columns.Whole(), nullable=False),
        sa.Column("ranking", columns.Whole(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_request")),
    )
    op.create_table(
        "scene",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("name", columns.Name(), nullable=False),
        sa.Column("dates", columns.Json(), nullable=False),
        sa.Column("layout", columns.Json(), nullable=False),
        sa.Column("stretches", columns.Json(), nullable=False),
        sa.Column("tile_size", columns.Whole(), nullable=False),
        sa.Column("outline", columns.Json(), nullable=True),
        sa.Column("shift", columns.Json(), nullable=True),
        sa.Column("aoi", columns.Prose(), nullable=True),
        sa.Column("about", columns.Json(), nullable=True),
        sa.Column("is_layer", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scene")),
        sa.UniqueConstraint("name", name=op.f("uq_scene_name")),
    )
    op.create_table(
        "version",
        sa.Column("id", columns.Whole(), autoincrement=False, nullable=False),
        sa.Column("added_at", columns.Moment(), nullable=False),
        sa.Column("imported_from", columns.Name(), nullable=True),
        sa.Column("started_from", columns.Whole(), nullable=True),
        sa.Column("training_tiles", columns.Whole(), nullable=False),
        sa.Column("labels", columns.PackedJson(), nullable=False),
        sa.Column("record", columns.Json(), nullable=False),
        sa.Column("promotion", sa.String(16), nullable=False),
        sa.Column("validation_tiles", columns.Whole(), nullable=False),
        sa.Column("f1", sa.Double(), nullable=True),
        sa.Column("saving", sa.Double(), nullable=True),
        sa.Column("gain", columns.Json(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_version")),
    )
    op.create_table(
        "queue",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("annotator_id", columns.Whole(), nullable=False),
        sa.Column("question", columns.Name(), nullable=False),
        sa.Column("address", columns.Name(), nullable=True),
        sa.Column("cursor", columns.Name(), nullable=True),
        sa.Column("pile", columns.Name(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("last_active", columns.Moment(), nullable=False),
        sa.ForeignKeyConstraint(
            ["annotator_id"], ["annotator.id"], name=op.f("fk_queue_annotator_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_queue")),
        sa.UniqueConstraint(
            "annotator_id", "question", name=op.f("uq_queue_annotator_id_question")
        ),
    )
    op.create_index("ix_queue_active", "queue", ["question", "last_active"], unique=False)
    op.create_table(
        "tile",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("scene_id", columns.Whole(), nullable=False),
        sa.Column("name", columns.Name(), nullable=False),
        sa.Column("left", columns.Whole(), nullable=False),
        sa.Column("top", columns.Whole(), nullable=False),
        sa.Column("width", columns.Whole(), nullable=False),
        sa.Column("height", columns.Whole(), nullable=False),
        sa.Column("has_gaps", sa.Boolean(), nullable=False),
        sa.Column("outline", columns.Json(), nullable=True),
        sa.ForeignKeyConstraint(["scene_id"], ["scene.id"], name=op.f("fk_tile_scene_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tile")),
        sa.UniqueConstraint("name", name=op.f("uq_tile_name")),
    )
    op.create_index("ix_tile_place", "tile", ["scene_id", "top", "left"], unique=False)
    op.create_table(
        "entry",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("tile_id", columns.Whole(), nullable=False),
        sa.Column("question", columns.Name(), nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("stage", sa.String(16), nullable=False),
        sa.Column("votes", columns.Whole(), nullable=False),
        sa.Column("answers", columns.Whole(), nullable=False),
        sa.Column("doubt", sa.String(16), nullable=True),
        sa.Column("priority", sa.Double(), nullable=False),
        sa.Column("difficulty", sa.Double(), nullable=False),
        sa.Column("ranking", columns.Whole(), nullable=False),
        sa.Column("staleness", columns.Whole(), nullable=False),
        sa.Column("inherited", sa.Boolean(), nullable=False),
        sa.Column("is_reopened", sa.Boolean(), nullable=False),
        sa.Column("proposed", columns.Whole(), nullable=True),
        sa.Column("pile", columns.Name(), nullable=True),
        sa.Column("appeal", sa.String(16), nullable=True),
        sa.Column("appealed_after", columns.Whole(), nullable=False),
        sa.ForeignKeyConstraint(["tile_id"], ["tile.id"], name=op.f("fk_entry_tile_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_entry")),
        sa.UniqueConstraint("tile_id", "question", name=op.f("uq_entry_tile_id_question")),
    )
    op.create_index(
        "ix_entry_pile", "entry", ["pile", "stage", "role", "ranking", "priority"], unique=False
    )
    op.create_index(
        "ix_entry_ranking",
        "entry",
        ["stage", "question", "role", "ranking", "priority"],
        unique=False,
    )
    op.create_index("ix_entry_role", "entry", ["role", "question"], unique=False)
    op.create_index(op.f("ix_entry_staleness"), "entry", ["staleness"], unique=False)
    op.create_table(
        "project_task",
        sa.Column("id", columns.Whole(), autoincrement=False, nullable=False),
        sa.Column("links", columns.Json(), nullable=False),
        sa.Column("shuffle", columns.Whole(), nullable=False),
        sa.Column("tile_id", columns.Whole(), nullable=True),
        sa.Column("problem", columns.Prose(), nullable=True),
        sa.Column("retry_at", columns.Moment(), nullable=True),
        sa.Column("changed_at", columns.Name(), nullable=False),
        sa.Column("annotations", columns.Whole(), nullable=False),
        sa.Column("overlap", columns.Whole(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.Column("is_deleted", sa.Boolean(), nullable=False),
        sa.Column("has_history", sa.Boolean(), nullable=False),
        sa.Column("pulled", columns.PackedJson(), nullable=True),
        sa.Column("own_overlap", columns.Whole(), nullable=True),
        sa.Column("inherited", sa.Boolean(), nullable=False),
        sa.Column("is_wanted", sa.Boolean(), nullable=False),
        sa.Column("ranking", columns.Whole(), nullable=True),
        sa.Column("place", columns.Whole(), nullable=True),
        sa.ForeignKeyConstraint(["tile_id"], ["tile.id"], name=op.f("fk_project_task_tile_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_project_task")),
        sa.UniqueConstraint("tile_id", name=op.f("uq_project_task_tile_id")),
    )
    op.create_table(
        "signature",
        sa.Column("tile_id", columns.Whole(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("histograms", columns.Bytes(), nullable=False),
        sa.Column("looks", columns.Bytes(), nullable=True),
        sa.ForeignKeyConstraint(["tile_id"], ["tile.id"], name=op.f("fk_signature_tile_id")),
        sa.PrimaryKeyConstraint("tile_id", name=op.f("pk_signature")),
    )
    op.create_table(
        "area_point",
        sa.Column("entry_id", columns.Whole(), nullable=False),
        sa.Column("sample", columns.Whole(), nullable=False),
        sa.Column("stratum", columns.Whole(), nullable=False),
        sa.ForeignKeyConstraint(["entry_id"], ["entry.id"], name=op.f("fk_area_point_entry_id")),
        sa.PrimaryKeyConstraint("entry_id", name=op.f("pk_area_point")),
    )
    op.create_index(op.f("ix_area_point_sample"), "area_point", ["sample"], unique=False)
    op.create_table(
        "assignment",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("key", columns.Name(), nullable=False),
        sa.Column("entry_id", columns.Whole(), nullable=False),
        sa.Column("queue_id", columns.Whole(), nullable=False),
        sa.Column("purpose", sa.String(16), nullable=False),
        sa.Column("delivery", sa.String(16), nullable=False),
        sa.Column("task", columns.Name(), nullable=True),
        sa.Column("version", columns.Whole(), nullable=False),
        sa.Column("ranking", columns.Whole(), nullable=False),
        sa.Column("proposal", columns.Array(), nullable=True),
        sa.Column("shown", sa.Boolean(), nullable=False),
        sa.Column("note", columns.Prose(), nullable=True),
        sa.ForeignKeyConstraint(["entry_id"], ["entry.id"], name=op.f("fk_assignment_entry_id")),
        sa.ForeignKeyConstraint(["queue_id"], ["queue.id"], name=op.f("fk_assignment_queue_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_assignment")),
        sa.UniqueConstraint("key", name=op.f("uq_assignment_key")),
    )
    op.create_index("ix_assignment_delivery", "assignment", ["delivery", "queue_id"], unique=False)
    op.create_index(
        "ix_assignment_holder", "assignment", ["entry_id", "delivery", "queue_id"], unique=False
    )
    op.create_index("ix_assignment_purpose", "assignment", ["queue_id", "purpose"], unique=False)
    op.create_table(
        "chip",
        sa.Column("entry_id", columns.Whole(), nullable=False),
        sa.Column("name", columns.Name(), nullable=False),
        sa.Column("tries", columns.Whole(), nullable=False),
        sa.Column("is_guess", sa.Boolean(), nullable=False),
        sa.Column("region", columns.Prose(), nullable=False),
        sa.Column("place", columns.Prose(), nullable=False),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["entry_id"], ["entry.id"], name=op.f("fk_chip_entry_id")),
        sa.PrimaryKeyConstraint("entry_id", name=op.f("pk_chip")),
    )
    op.create_index(op.f("ix_chip_name"), "chip", ["name"], unique=False)
    op.create_table(
        "label",
        sa.Column("entry_id", columns.Whole(), nullable=False),
        sa.Column("value", columns.Array(), nullable=False),
        sa.Column("choice", columns.Whole(), nullable=True),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("source", sa.String(16), nullable=False),
        sa.Column("method", columns.Name(), nullable=True),
        sa.Column("answer_ids", columns.Json(), nullable=False),
        sa.Column("serial", columns.Whole(), nullable=False),
        sa.ForeignKeyConstraint(["entry_id"], ["entry.id"], name=op.f("fk_label_entry_id")),
        sa.PrimaryKeyConstraint("entry_id", name=op.f("pk_label")),
    )
    op.create_index(op.f("ix_label_serial"), "label", ["serial"], unique=False)
    op.create_table(
        "answer",
        sa.Column("id", columns.Whole(), nullable=False),
        sa.Column("entry_id", columns.Whole(), nullable=False),
        sa.Column("annotator_id", columns.Whole(), nullable=False),
        sa.Column("assignment_id", columns.Whole(), nullable=False),
        sa.Column("task", columns.Name(), nullable=False),
        sa.Column("submission", columns.Name(), nullable=False),
        sa.Column("revision", columns.Whole(), nullable=False),
        sa.Column("outcome", sa.String(16), nullable=False),
        sa.Column("result", columns.PackedJson(), nullable=True),
        sa.Column("value", columns.Array(), nullable=True),
        sa.Column("choice", columns.Whole(), nullable=True),
        sa.Column("points", columns.Whole(), nullable=True),
        sa.Column("by_expert", sa.Boolean(), nullable=False),
        sa.Column("starred", sa.Boolean(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("submitted_at", columns.Moment(), nullable=False),
        sa.Column("counts", sa.Boolean(), nullable=False),
        sa.Column("checked_on", sa.String(16), nullable=True),
        sa.Column("checked_against", columns.Name(), nullable=True),
        sa.Column("confusion", columns.Json(), nullable=True),
        sa.Column("prelabel_confusion", columns.Json(), nullable=True),
        sa.Column("habit", columns.Json(), nullable=True),
        sa.ForeignKeyConstraint(
            ["annotator_id"], ["annotator.id"], name=op.f("fk_answer_annotator_id")
        ),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name=op.f("fk_answer_assignment_id")
        ),
        sa.ForeignKeyConstraint(["entry_id"], ["entry.id"], name=op.f("fk_answer_entry_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_answer")),
        sa.UniqueConstraint(
            "assignment_id",
            "submission",
            "revision",
            name=op.f("uq_answer_assignment_id_submission_revision"),
        ),
    )
    op.create_index("ix_answer_checked", "answer", ["annotator_id", "checked_on"], unique=False)
    op.create_index(
        "ix_answer_counted", "answer", ["entry_id", "annotator_id", "counts"], unique=False
    )
    op.create_index(
        "ix_answer_outcome", "answer", ["annotator_id", "counts", "outcome"], unique=False
    )
    op.create_table(
        "deletion",
        sa.Column("answer_id", columns.Whole(), nullable=False),
        sa.Column("at", columns.Moment(), nullable=False),
        sa.Column("fate", sa.String(16), nullable=False),
        sa.ForeignKeyConstraint(["answer_id"], ["answer.id"], name=op.f("fk_deletion_answer_id")),
        sa.PrimaryKeyConstraint("answer_id", name=op.f("pk_deletion")),
    )
    op.create_index("ix_deletion_fate", "deletion", ["fate", "at"], unique=False)
