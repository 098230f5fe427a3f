"""What a tile waits for next: another answer, an expert, or nothing."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, case, literal

from campaign.schema import Entry
from campaign.settings import Quality
from campaign.states import Doubt, Stage


@dataclass(frozen=True)
class Evidence:
    """Of the people who are not paused."""

    votes: int
    passes: int  # Those who skipped it or could not tell.
    unasked: int  # Those who could still be asked.
    in_doubt: bool = True
    flag: Doubt | None = None  # A reason for review once the answers are in.


def next_stage(evidence: Evidence, quality: Quality) -> tuple[Stage, Doubt | None]:
    if quality.overlap == "auto":
        wants_more = evidence.in_doubt and evidence.votes < quality.max_overlap
    else:
        wants_more = evidence.votes < quality.overlap
    if not wants_more:
        return (Stage.REVIEW if evidence.flag else Stage.SETTLED), evidence.flag
    if not evidence.votes + evidence.passes:
        return Stage.FRESH, None
    if evidence.passes >= quality.max_overlap:
        return Stage.REVIEW, Doubt.UNCLEAR
    return (Stage.DOUBTFUL if evidence.unasked else Stage.STALLED), None


def answers_at_once(quality: Quality) -> ColumnElement[int]:
    """How many people may hold an entry that wants more. "auto" looks again after each answer."""
    if quality.overlap == "auto":
        return literal(1)
    return case((Entry.votes < quality.overlap, quality.overlap - Entry.votes), else_=1)
