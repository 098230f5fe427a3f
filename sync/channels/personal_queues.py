"""A Label Studio project for each annotator and question, kept a few tasks deep."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from time import monotonic
from typing import Any

from label_configs.question import Form
from label_configs.text import storable
from ml_backend.links import Links
from sync.channels.projects import MODEL_VERSION, arrange, project_id
from sync.channels.protocol import Collected, Offer, QueueSpec, Task
from sync.channels.studio import ONCE, SLOWEST_COMMIT, TIME_FORMAT, RefusedError, Studio
from sync.channels.tasks import Filter, StudioTask
from sync.errors import ChannelError

REPAIRS = 3


class PersonalQueues:
    def __init__(self, name: str, studio: Studio, links: Links, campaign_id: str) -> None:
        self.name = name
        self._studio = studio
        self._links = links
        self._campaign_id = campaign_id
        self._arranged: dict[str, QueueSpec] = {}

    def now(self) -> datetime:
        return datetime.now(UTC)

    def members(self) -> list[str]:
        return self._studio.emails()

    def open(self, queue: QueueSpec, address: str | None) -> str:
        if address is None or self._arranged.get(address) != queue:
            address = arrange(self._studio, self._links, self._campaign_id, queue, address)
            self._arranged[address] = queue
        return address

    def offer(self, address: str, question: Form, offers: Sequence[Offer]) -> dict[str, str]:
        """Imports, then checks: an import that meets a lock in SQLite drops its predictions."""
        project = project_id(address)
        by_key = {offer.key: offer for offer in offers}
        keys = [Filter("data.key", "regex", "String", "|".join(by_key))]
        for _ in range(1 + REPAIRS):
            # Looked up first, because an earlier import may have landed without our hearing.
            found = self._tasks(address, keys, "predictions")
            tasks = {key: task for task in found if (key := str(task.data["key"])) in by_key}
            ids = {key: str(task.id) for key, task in tasks.items()}
            absent = [offer for offer in offers if offer.key not in tasks]
            repairs = [
                {"task": task.id, **_prediction(by_key[key])}
                for key, task in tasks.items()
                if by_key[key].prelabel and not task.predictions
            ]
            landed = True
            with self._studio.api() as api:
                if repairs:
                    reply = api.projects.import_predictions(
                        project, request=repairs, request_options=ONCE
                    )
                    landed = reply.created == len(repairs)
                if absent:
                    imported = api.projects.import_tasks(
                        project,
                        request=[self._task(question, offer) for offer in absent],
                        return_task_ids=True,
                        request_options=ONCE,
                    )
                    ids |= zip((o.key for o in absent), map(str, imported.task_ids), strict=False)
                    landed &= imported.prediction_count == sum(bool(o.prelabel) for o in absent)
            if landed and len(ids) == len(offers):
                # Label Studio has no priority, but can serve first what wants a second answer.
                for offer in (offer for offer in offers if offer.goes_first):
                    self._studio.update_task(ids[offer.key], overlap=2)
                return ids
        raise ChannelError(
            f"Label Studio keeps dropping pre-labels in project {project}. See its log."
        )

    def withdraw(self, address: str, tasks: Collection[str]) -> None:
        """Parks the tasks. Deleting one would lose the work of someone who has it open."""
        for task in tasks:
            self._studio.update_task(task, is_labeled=True)

    def peek(self, address: str, tasks: Collection[str]) -> Sequence[Task]:
        return list(map(self._parse, self._tasks(address, [Filter.among(tasks)])))

    def collect(self, address: str, cursor: str | None, waiting: Collection[str]) -> Collected:
        newest = datetime.fromisoformat(cursor) if cursor else datetime(2000, 1, 1, tzinfo=UTC)
        since = (newest - SLOWEST_COMMIT).astimezone(UTC).strftime(TIME_FORMAT)
        any_of = [Filter("updated_at", "greater", "Datetime", since)]
        if waiting:
            any_of.append(Filter.among(waiting))
        began = monotonic()
        found = self._tasks(address, any_of)
        # A task on an early page may have changed again before the last page was read.
        took = timedelta(seconds=monotonic() - began)
        tasks = [self._parse(task) for task in found]
        return Collected(tasks, max([newest, *(t.updated_at - took for t in found)]).isoformat())

    def _tasks(
        self, address: str, any_of: Sequence[Filter], nested: str = "annotations"
    ) -> Sequence[StudioTask]:
        try:
            return self._studio.tasks(project_id(address), any_of, nested)
        except RefusedError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                # The project may be gone. The next `open` finds out, and makes another.
                self._arranged.pop(address, None)
            raise

    def _task(self, question: Form, offer: Offer) -> dict[str, Any]:
        urls = {view: self._links.picture(offer.key, view) for view in question.views}
        return {
            "data": {**question.task_data(urls), **offer.fields, "key": offer.key},
            "predictions": [_prediction(offer)] if offer.prelabel else [],
        }

    def _parse(self, task: StudioTask) -> Task:
        # Anyone can star their own answer, which must not make it the truth.
        submissions = [replace(self._studio.submission(a), starred=False) for a in task.annotations]
        key = storable(str(task.data.get("key")))
        return Task(str(task.id), key, not task.is_labeled, submissions)


def _prediction(offer: Offer) -> dict[str, Any]:
    # One score for all: the real priority would set gold apart from work.
    return {"model_version": MODEL_VERSION, "result": offer.prelabel, "score": 0.5}
