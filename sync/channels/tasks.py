"""Label Studio's tasks, parsed at the edge, and the conditions that they are asked for by."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel, field_validator

# A result has 5 levels. Hundreds would overflow the stack of what stores it.
DEEPEST_RESULT = 16
LONGEST_SECONDS = 1e7
LEFT_BEHIND = "Too large or too deeply nested to pull. It is in Label Studio."


class Annotation(BaseModel, frozen=True):
    """Label Studio checks neither the result nor the time that a member sends."""

    id: int
    completed_by: int | None
    result: Any = LEFT_BEHIND
    was_cancelled: bool
    ground_truth: bool
    lead_time: float | None
    updated_at: datetime

    @field_validator("result")
    @classmethod
    def _shallow(cls, result: object) -> object:
        level = [result]
        for _ in range(DEEPEST_RESULT):
            level = [
                inner
                for outer in level
                if isinstance(outer, list | dict)
                for inner in (outer.values() if isinstance(outer, dict) else outer)
                if type(inner) is not int  # Most are, being the bytes of a brush.
            ]
        return LEFT_BEHIND if level else result

    @field_validator("lead_time")
    @classmethod
    def _plausible(cls, seconds: float | None) -> float | None:
        is_known = seconds is not None and 0 <= seconds <= LONGEST_SECONDS
        return round(seconds or 0, 3) if is_known else None


class StoredPrediction(BaseModel, frozen=True):
    id: int
    model_version: str | None
    score: float | None


class StudioTask(BaseModel, frozen=True):
    id: int
    data: dict[str, Any]
    updated_at: datetime
    is_labeled: bool
    annotations: list[Annotation] = []
    predictions: list[StoredPrediction] = []
    overlap: int = 1
    total_annotations: int = 0
    cancelled_annotations: int = 0


class TaskPage(BaseModel):
    tasks: list[StudioTask]
    total: int


@dataclass(frozen=True)
class Filter:
    """A condition in the Data Manager's query language."""

    field: str
    operator: str
    type: str
    value: object

    @classmethod
    def among(cls, tasks: Iterable[int | str]) -> "Filter":
        return cls("id", "in_list", "Number", [int(task) for task in tasks])
