"""Answering /predict within a time limit. What is not ready by then is pushed by a sync."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from sqlalchemy import insert

from campaign import facts
from campaign.project import Edition
from campaign.schema import ProjectTask, Request
from campaign.states import Role
from imagery.errors import ImageryError
from imagery.scene import Pixels
from label_configs.results import Result
from ml_backend.learner import Model
from ml_backend.protocol import Prediction, Task
from sync.attached import order
from sync.attached.prelabels import Prelabels, is_shown
from sync.attached.projects import Served

SECONDS = 5  # Someone is waiting, and Label Studio has yet to store all that we return.
FETCHERS = 4
LOOKUP = 500

log = logging.getLogger(__name__)


class Predictor:
    """`wake` asks for a project's sync."""

    def __init__(self, wake: Callable[[int], None]) -> None:
        self._wake = wake
        self._inference = ThreadPoolExecutor(1, "inference")
        self._clerk = ThreadPoolExecutor(1, "requests")
        self._models: dict[int, tuple[int, Future[Model]]] = {}
        self._lock = threading.Lock()

    def warm_up(self, served: Served) -> None:
        """Load the project's model in the background, if it is not loaded."""
        if not (edition := served.edition()).withheld:
            self._model(served, edition)

    def predict(self, served: Served, tasks: Sequence[Task]) -> list[Prediction | None]:
        with served.loop.campaign.session() as session:
            edition = facts.EDITION.get(session)
            known: dict[int, order.Row] = {}
            for start in range(0, len(tasks), LOOKUP):
                ids = ProjectTask.id.in_([task.id for task in tasks[start : start + LOOKUP]])
                known |= {t.id: (t, e) for t, e in session.execute(order.tasks(served.loop, ids))}

        # In a batch, a task that has an older prediction of ours gets that one rewritten.
        due = {
            index: known.get(task.id)
            for index, task in enumerate(tasks)
            if edition.version and not (len(tasks) > 1 and _has_ours(served, task))
        }
        shown = {i: tasks[i] for i, row in due.items() if _shows(served, edition, tasks[i], row)}
        results: dict[int, Result] = {index: [] for index in due.keys() - shown} | self._draw(
            served, edition, shown
        )
        name = served.version_name(edition.ranking)
        predictions = [
            Prediction(result=results[i], score=_score(edition, due[i]), model_version=name)
            if i in results
            else None
            for i in range(len(tasks))
        ]
        self.note(served, tasks, [edition.ranking if found else None for found in predictions])
        return predictions

    def note(self, served: Served, tasks: Sequence[Task], rankings: Sequence[int | None]) -> None:
        """Tell the sync, in the background, which edition each task got. None is to be pushed."""

        def store() -> None:
            rows = [{"task": t.id, "ranking": r} for t, r in zip(tasks, rankings, strict=True)]
            with served.loop.campaign.session() as session:
                session.execute(insert(Request), rows)
            if None in rankings and served.edition().version:
                self._wake(served.project.id)

        if tasks:
            self._clerk.submit(store).add_done_callback(_log_failure)

    def _draw(self, served: Served, edition: Edition, tasks: dict[int, Task]) -> dict[int, Result]:
        prelabels = Prelabels(served, edition.ranking)
        links = {index: served.config.links(task.data) for index, task in tasks.items()}
        results = {i: found for i in tasks if (found := prelabels.stored(links[i])) is not None}
        if len(results) == len(tasks):
            return results
        model = self._model(served, edition)

        def draw(index: int) -> Result:
            pixels = served.images.open(links[index]).read()
            return self._inference.submit(
                prelabels.draw, model.result(), links[index], pixels
            ).result()

        pool = ThreadPoolExecutor(FETCHERS)
        drawing = {pool.submit(draw, index): index for index in tasks if index not in results}
        done, _ = wait(drawing, SECONDS)
        pool.shutdown(wait=False, cancel_futures=True)
        for future in done:
            if error := future.exception():
                number = tasks[drawing[future]].id
                trace = None if isinstance(error, ImageryError) else error
                log.warning(
                    "Task %d of project %d: %s", number, served.project.id, error, exc_info=trace
                )
            else:
                results[drawing[future]] = future.result()
        return results

    def _model(self, served: Served, edition: Edition) -> Future[Model]:
        with self._lock:
            version, loading = self._models.get(served.project.id, (0, None))
            if (
                not loading
                or version != edition.version
                or (loading.done() and loading.exception())
            ):
                loading = self._inference.submit(_load, served, edition.version)
                self._models[served.project.id] = edition.version, loading
            return loading


def _load(served: Served, version: int) -> Model:
    """With one run, since the first is slow."""
    model = served.loop.kind.learner.load(served.loop.campaign.model_path(version))
    blank = np.zeros((*model.layout[:2], 256, 256), np.uint8)
    list(model.predict([Pixels(blank, np.ones((256, 256), bool))]))
    return model


def _has_ours(served: Served, task: Task) -> bool:
    return any((p.model_version or "").startswith(served.family) for p in task.predictions)


def _shows(served: Served, edition: Edition, task: Task, row: order.Row | None) -> bool:
    role, is_again = (row[1].role, order.is_again(*row)) if row else (Role.WORK, False)
    return is_shown(served, edition, task.id, role, is_again)


def _score(edition: Edition, row: order.Row | None) -> float:
    return order.score_of(row[0].place if row and row[0].ranking == edition.ranking else None)


def _log_failure(job: Future[None]) -> None:
    if error := job.exception():
        log.error("A request for pre-labels was not noted: %s", error)
