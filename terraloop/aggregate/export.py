"""Label Studio's JSON and JSON-MIN exports, parsed into one form."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from imagery.tables import open_text
from terraloop.errors import UsageError

Item = Mapping[str, Any]
"""A region's value, with the size of the image where it has one."""

BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
LINK = re.compile(r"/|\w+://")


@dataclass(frozen=True)
class Submission:
    """One annotation. `controls` and `prelabel` hold the items of each control, by its name."""

    task: str
    data: Mapping[str, Any]
    annotator: str
    controls: Mapping[str, Sequence[Item]]
    prelabel: Mapping[str, Sequence[Item]]
    seconds: float | None
    is_truth: bool
    time: str

    def only(self, control: str) -> Self:
        controls, prelabel = (
            {control: of.get(control, ())} for of in (self.controls, self.prelabel)
        )
        return replace(self, controls=controls, prelabel=prelabel)


class _Person(BaseModel):
    id: int | None = None
    email: str = ""


class _Region(BaseModel):
    from_name: str = ""
    value: dict[str, Any] = {}
    original_width: int | None = None
    original_height: int | None = None


class _Prediction(BaseModel):
    result: list[_Region] | None = None


class _Annotation(_Prediction):
    author: _Person | int | str | None = Field(
        None, validation_alias=AliasChoices("completed_by", "annotator")
    )
    skipped: bool | None = Field(None, validation_alias=AliasChoices("was_cancelled", "skipped"))
    ground_truth: bool | None = None
    lead_time: float | None = None
    created_at: str | float | None = None
    prediction: _Prediction | int | None = None


class _Task(BaseModel):
    id: int | None = None
    data: dict[str, Any] = {}
    annotations: list[_Annotation] = Field(
        validation_alias=AliasChoices("annotations", "completions")
    )


def read_export(path: Path) -> list[Submission]:
    """The annotations that were not skipped: task by task, and oldest first."""
    try:
        with open_text(path) as file:
            content = json.load(file)
    except (json.JSONDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}. Export it again.") from error
    submissions: list[Submission] = []
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        is_min = isinstance(record, dict) and "annotation_id" in record
        try:
            submissions += _submissions(_unflatten(record) if is_min else record, number)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, [f"entry {number}", *first["loc"]]))
            raise UsageError(
                f"{path} is not a Label Studio export ({place}: {first['msg']}). "
                "Export the project as JSON or JSON-MIN."
            ) from error
    return sorted(submissions, key=lambda each: (len(each.task), each.task, each.time))


def _submissions(record: object, number: int) -> Iterator[Submission]:
    task = _Task.model_validate(record)
    for place, annotation in enumerate(task.annotations, 1):
        if annotation.skipped:
            continue
        author, shown = annotation.author, annotation.prediction
        if isinstance(author, _Person):
            author = author.email or author.id
        yield Submission(
            task=str(number if task.id is None else task.id),
            data=task.data,
            annotator=f"unknown {place}" if author is None else str(author),
            controls=_controls(annotation),
            prelabel=_controls(shown) if isinstance(shown, _Prediction) else {},
            seconds=annotation.lead_time,
            is_truth=bool(annotation.ground_truth),
            time=str(annotation.created_at or ""),
        )


def _controls(source: _Prediction) -> dict[str, list[Item]]:
    controls: dict[str, list[Item]] = {}
    for region in source.result or []:
        size = region.model_dump(include={"original_width", "original_height"}, exclude_none=True)
        controls.setdefault(region.from_name, []).append(region.value | size)
    return controls


def _unflatten(row: dict[str, Any]) -> dict[str, Any]:
    """A JSON-MIN row as a task of the full export.

    Label Studio writes the task's data, "id", the controls, and then "annotator". Where something
    has reordered the keys, any field but a link may be a control.
    """
    keys = list(row)
    if {"id", "annotator"} <= row.keys() and keys.index("id") < keys.index("annotator"):
        keys = keys[keys.index("id") : keys.index("annotator")]
    else:
        keys = [key for key in keys if not LINK.match(str(row[key]))]
    result = [
        {"from_name": key, "value": {"choices": [item]} if isinstance(item, str) else item}
        for key in keys
        if key not in BOOKKEEPING
        for item in (row[key] if isinstance(row[key], list) else [row[key]])
        if isinstance(item, str | dict)
    ]
    annotations = [] if row["annotation_id"] is None else [row | {"result": result}]
    return {"id": row.get("id"), "data": row, "annotations": annotations}
