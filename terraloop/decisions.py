"""What an admin can decide about a person."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Decision:
    summary: str
    done: str
    changes: dict[str, bool | None]


DECISIONS = {
    "enrol": Decision(
        "Give a queue to an earlier member, such as the owner.", "Enrolled {}.", {"enrolled": True}
    ),
    "release": Decision(
        "Take a person's queue away, and keep their answers.", "Released {}.", {"enrolled": False}
    ),
    "pause": Decision(
        "Stop a person's tasks, and leave their answers out.",
        "Paused {}.",
        {"paused_by_admin": True},
    ),
    "resume": Decision(
        "Let a person work, whatever their score.", "Resumed {}.", {"paused_by_admin": False}
    ),
    "auto": Decision(
        "Leave pausing a person to their score again.",
        "Left pausing {} to their score.",
        {"paused_by_admin": None},
    ),
    "expert": Decision(
        "Make a person's answers final.", "Made {} an expert.", {"expert": True, "enrolled": True}
    ),
    "regular": Decision(
        "Make an expert an ordinary annotator again.",
        "Made {} an ordinary annotator.",
        {"expert": False},
    ),
}
