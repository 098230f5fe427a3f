"""A project that a team already has, as Label Studio's API gives it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from itertools import islice
from typing import Any

from pydantic import BaseModel

from label_configs.results import Result
from sync.channels.protocol import Submission
from sync.channels.studio import ONCE, PAGE, RefusedError, Studio
from sync.channels.tasks import Filter, StudioTask
from sync.errors import ChannelError


class Description(BaseModel, frozen=True, extra="allow"):
    """Its settings are the other fields."""

    id: int
    title: str | None
    description: str | None
    label_config: str | None
    created_at: datetime
    task_number: int

    @property
    def created(self) -> int:
        """As the ML backend protocol gives it."""
        return int(self.created_at.timestamp())

    def setting(self, name: str) -> Any:
        value = (self.model_extra or {}).get(name)
        return value or "" if name == "model_version" else value


@dataclass(frozen=True)
class Prediction:
    task: int
    result: Result
    score: float


class TeamProject:
    def __init__(self, studio: Studio, number: int) -> None:
        self.studio = studio
        self.id = number

    def describe(self) -> Description:
        try:
            with self.studio.api() as api:
                found = api.projects.get(self.id)
        except RefusedError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            raise ChannelError(
                f"Label Studio at {self.studio.url} has no project {self.id}. "
                "Its id is the number after /projects/ in its address."
            ) from error
        return Description.model_validate(found.model_dump(exclude_unset=True, warnings=False))

    def change(self, settings: Mapping[str, Any]) -> None:
        """The version comes last, since turning pre-labels off clears it."""
        first = {name: value for name, value in settings.items() if name != "model_version"}
        with self.studio.api() as api:
            if first:
                api.projects.update(self.id, **first)
            if "model_version" in settings:
                api.projects.update(self.id, model_version=settings["model_version"])

    def touch(self) -> None:
        self.studio.call("PATCH", f"api/projects/{self.id}/", json={"id": self.id})

    def changed_tasks(self, since: str | None) -> Iterator[list[StudioTask]]:
        """Pages of tasks, without their annotations."""
        changed = [Filter("updated_at", "greater", "Datetime", since)] if since else []
        return self.studio.task_pages(self.id, changed)

    def submissions(self, tasks: Collection[int]) -> dict[int, list[Submission]]:
        found = self._with("annotations", tasks)
        return {task.id: list(map(self.studio.submission, task.annotations)) for task in found}

    def set_overlap(self, task: int, overlap: int, is_open: bool) -> bool:
        """Label Studio does not work the second out from the first. False if the task is gone."""
        return self.studio.update_task(task, overlap=overlap, is_labeled=not is_open)

    def publish(self, family: str, version: str, predictions: Sequence[Prediction]) -> set[int]:
        """Give each task that still exists one prediction of `version`, and name those tasks.

        One of an earlier version in the `family` is rewritten and never deleted: an editor that
        shows a deleted prediction cannot submit.
        """
        stored = {
            task.id: [p for p in task.predictions if (p.model_version or "").startswith(family)]
            for task in self._with("predictions", [p.task for p in predictions])
        }
        new = []
        with self.studio.api() as api:
            for prediction in (p for p in predictions if p.task in stored):
                fields = {"model_version": version, **vars(prediction)}
                if ours := stored[prediction.task]:
                    latest = max(ours, key=lambda p: (p.model_version == version, p.id))
                    api.predictions.update(latest.id, **fields)
                else:
                    new.append(fields)
            if new:
                reply = api.projects.import_predictions(self.id, request=new, request_options=ONCE)
                if reply.created != len(new):
                    raise RefusedError(
                        f"Label Studio dropped {len(new) - reply.created} predictions in project "
                        f"{self.id}. Run `terraloop doctor`, and see its log.",
                        HTTPStatus.BAD_REQUEST,
                    )
        return set(stored)

    def scores(self, tasks: Collection[int], version: str) -> dict[int, float]:
        return {
            task.id: prediction.score or 0
            for task in self._with("predictions", tasks)
            for prediction in task.predictions
            if prediction.model_version == version
        }

    def versions(self) -> dict[str, int]:
        """How many predictions each model version has."""
        return dict(self.studio.call("GET", f"api/projects/{self.id}/model-versions/"))

    def delete_predictions(self, family: str) -> int:
        ours = {name: count for name, count in self.versions().items() if name.startswith(family)}
        for name in ours:
            path = f"api/projects/{self.id}/model-versions/"
            self.studio.call("DELETE", path, json={"model_version": name})
        return sum(ours.values())

    def _with(self, nested: str, tasks: Collection[int]) -> Iterator[StudioTask]:
        ids = iter(tasks)
        while some := list(islice(ids, PAGE)):
            yield from self.studio.tasks(self.id, [Filter.among(some)], nested)
