"""`/metrics`, for Prometheus."""

import hmac
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime

from flask import Blueprint, Response, abort, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.broker import has_redis
from campaign.files import write_whole
from campaign.folder import Campaign
from campaign.schema import Answer, Assignment, Queue, Version
from campaign.states import Delivery
from sync import sharing
from sync.routing import AtWork
from terraloop.serving.job_queue import JobQueue
from terraloop.serving.pulse import pulses
from terraloop.serving.worker_kinds import WorkerKind

TOKEN_FILE = "metrics-token"
BUCKETS = 0.01, 0.03, 0.1, 0.3, 1, 3, 10
COUNTING_SHARE = 0.002  # Of the time, at most, goes on counting the pool.

# What is read from each database, with the labels beside `project`.
OF_A_CAMPAIGN = {
    "entries": ("Questions on tiles, by what they wait for.", "question", "role", "stage"),
    "last_answer": ("The id of the newest answer, which rises with each revision.",),
    "label_serial": ("Rises with each label that is new or changed.",),
    "waiting_tasks": ("Tasks in the personal queues.",),
    "dry_queues": ("Queues that are empty, though their owner has lately been at work.",),
    "annotators": ("People, by whether they get work.", "state"),
    "live_version": ("The number of the live model, or 0.",),
    "validation_f1": ("The live model's F1 on validation.",),
    "job_failing": ("1 while a job's last run has failed.", "task"),
}
Sample = tuple[str, list[str], float]

log = logging.getLogger(__name__)


def create_blueprint(home: Campaign) -> Blueprint:
    """It times every request of the app. Its token opens nothing else."""
    token = home.secrets.signed("metrics")
    if not (home.private / TOKEN_FILE).exists():
        write_whole(home.private / TOKEN_FILE, token.encode())
    routes, registry = Blueprint("metrics", __name__), CollectorRegistry()
    registry.register(_Readings(home))
    requests = Histogram(
        "terraloop_request_seconds",
        "The backend's answers.",
        ["route", "status"],
        buckets=BUCKETS,
        registry=registry,
    )

    @routes.before_app_request
    def start() -> None:
        g.began = time.monotonic()

    @routes.after_app_request
    def finish(reply: Response) -> Response:
        # By the route's name, since a path may hold a key.
        took = time.monotonic() - g.get("began", time.monotonic())
        requests.labels(request.endpoint or "none", reply.status_code).observe(took)
        return reply

    @routes.get("/metrics")
    def metrics() -> Response:
        given = request.headers.get("Authorization", "")
        if not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
            abort(401)
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    return routes


class _Readings(Collector):
    def __init__(self, home: Campaign) -> None:
        self._home = home
        names = ["sync", "training", *[sharing.QUEUE] * has_redis()]
        self._queues = [JobQueue(home, name) for name in names]
        self._pools: dict[int, tuple[float, list[Sample]]] = {}  # Each with when it goes stale.

    def collect(self) -> Iterator[Metric]:
        """A part that cannot be read says so, and the others are still given."""
        readable = _gauge("readable", "Whether this part could be read.", "part")
        parts: dict[str, Callable[[], Iterator[Metric]]] = {
            "database": self._campaigns,
            "queues": self._backlog,
            "folder": self._folder,
        }
        for part, read in parts.items():
            try:
                found = list(read())
            except Exception as error:
                log.warning("The metrics lack the %s: %s", part, error)
                found = []
            readable.add_metric([part], bool(found))
            yield from found
        yield readable

    def _campaigns(self) -> Iterator[Metric]:
        gauges = {
            name: _gauge(name, meaning, "project", *labels)
            for name, (meaning, *labels) in OF_A_CAMPAIGN.items()
        }

        def add(number: int, campaign: Campaign) -> None:
            with campaign.session() as session:
                samples = *self._pool(number, session), *_team(campaign, session), *_work(session)
            for name, labels, value in samples:
                gauges[name].add_metric([str(number or ""), *labels], value)

        add(0, self._home)
        for number in self._home.projects():
            with closing(Campaign(self._home.project_folder(number))) as project:
                add(number, project)
        yield from gauges.values()

    def _pool(self, number: int, session: Session) -> list[Sample]:
        """The one reading that takes longer as the pool grows, and so is taken less often."""
        began = time.monotonic()
        if began >= self._pools.get(number, (0, []))[0]:
            counts = queries.entry_counts(session)
            found: list[Sample] = [("entries", [q, role, stage], n) for stage, q, role, n in counts]
            self._pools[number] = began + (time.monotonic() - began) / COUNTING_SHARE, found
        return self._pools[number][1]

    def _backlog(self) -> Iterator[Metric]:
        lengths = _gauge("queued_jobs", "Wake-ups or chunks that no worker has started.", "queue")
        for queue in self._queues:
            lengths.add_metric([queue.name], len(queue))
        yield lengths

    def _folder(self) -> Iterator[Metric]:
        free = _gauge("disk_free_bytes", "Where the campaign's folder is.")
        free.add_metric([], shutil.disk_usage(self._home.folder).free)
        alive, which = pulses(self._home), ["worker", "task"]
        workers = _gauge("workers", "Those that are alive and reach their queues.", "kind")
        for kind in WorkerKind:
            workers.add_metric([kind], sum(pulse.kind == kind for pulse in alive))
        runs = CounterMetricFamily("terraloop_job_runs", "Ended.", labels=[*which, "outcome"])
        seconds = CounterMetricFamily("terraloop_job_seconds", "Spent on them.", labels=which)
        last = _gauge("job_success_timestamp_seconds", "When it last worked.", *which)
        for pulse in alive:
            for job, counted in pulse.jobs.items():
                runs.add_metric([pulse.name, job, "success"], counted.successes)
                runs.add_metric([pulse.name, job, "failure"], counted.failures)
                seconds.add_metric([pulse.name, job], counted.seconds)
                last.add_metric([pulse.name, job], counted.succeeded_at)
        yield from (free, workers, runs, seconds, last)


def _team(campaign: Campaign, session: Session) -> Iterator[Sample]:
    people = [person for person in queries.annotators(session) if person.enrolled]
    yield "annotators", ["working"], sum(person.working for person in people)
    yield "annotators", ["paused"], sum(person.paused for person in people)
    if not campaign.project:
        tasks = select(Assignment.queue_id, func.count()).filter_by(delivery=Delivery.WAITING)
        waiting = dict(session.execute(tasks.group_by(Assignment.queue_id)).all())
        active = session.scalars(AtWork.at(datetime.now(UTC), campaign.settings).select(Queue.id))
        yield "waiting_tasks", [], sum(waiting.values())
        yield "dry_queues", [], len(set(active) - waiting.keys())


def _work(session: Session) -> Iterator[Sample]:
    yield "last_answer", [], session.scalar(select(func.max(Answer.id))) or 0
    yield "label_serial", [], facts.LABEL_SERIAL.get(session)
    yield "live_version", [], (live := facts.LIVE_VERSION.get(session))
    if (f1 := session.scalar(select(Version.f1).filter_by(id=live))) is not None:
        yield "validation_f1", [], f1
    for job, problem in facts.problems(session).items():
        yield "job_failing", [job], bool(problem)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"terraloop_{name}", meaning, labels=labels)
