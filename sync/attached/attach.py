"""Taking over a project's order and overlap, and handing them back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.project import Tie
from campaign.schema import Entry, ProjectTask
from campaign.states import Staleness
from ml_backend.links import Links
from sync.attached.gold import take_masks
from sync.attached.mirror import mirror
from sync.attached.projects import Projects, Served
from sync.channels import hooks
from sync.channels.team_project import Description
from sync.errors import SyncError
from sync.loop import SYNC_LOCK

VERSION = "model_version"
# The value that each setting needs for tasks to be served by score, and why.
SETTINGS: dict[str, tuple[Any, str]] = {
    "sampling": ("Uncertainty sampling", "serves tasks by score"),
    "show_collab_predictions": (True, "shows pre-labels"),
    "maximum_annotations": (1, "overlap is set task by task instead"),
    "overlap_cohort_percentage": (100, "overlap is set task by task instead"),
    "show_overlap_first": (False, "it would override the order"),
    "annotator_evaluation_enabled": (False, "it would serve all gold first"),
    "evaluate_predictions_automatically": (False, "each listing would ask for pre-labels"),
}
EVENTS = [*hooks.EVENTS, "TASKS_CREATED", "TASKS_DELETED"]


@dataclass(frozen=True)
class Change:
    setting: str
    old: Any
    new: Any
    reason: str


def changes(described: Description) -> list[Change]:
    """What `attach` would change."""
    version = "terraloop-...", "follows the newest predictions"
    return [
        Change(name, described.setting(name), new, reason)
        for name, (new, reason) in {**SETTINGS, VERSION: version}.items()
        if described.setting(name) != new
    ]


def attach(
    projects: Projects,
    described: Description,
    links: Links,
    hosts: Sequence[str] = (),
    gold: Path | None = None,
) -> Served:
    """It can be run again, to mend the project or to add hosts and gold. A sync does the rest.

    Whatever can be refused comes before any setting is changed.
    """
    known = projects.get(described.id)
    tie = known.project.tie if known else Tie.DETACHED
    served = projects.connect(described)
    with served.loop.campaign.lock(SYNC_LOCK):
        served = projects.amend(served, hosts=sorted({*served.project.hosts, *hosts}))
        try:
            with served.loop.campaign.session() as session:
                failed = update(ProjectTask).where(ProjectTask.retry_at.is_not(None))
                session.execute(failed.values(retry_at=datetime.now(UTC)))
                session.execute(update(ProjectTask).values(place=None))
                mirror(served, session, whole=True)
                if gold:
                    take_masks(served, session, gold)
            served = _connect(projects, served, described, links)
        except BaseException:
            projects.amend(served, tie=tie)
            raise
        with served.loop.campaign.session() as session:
            facts.PULLED_UNTIL.set(session, None)  # The settings rewrite each task's overlap.
        served = projects.amend(served, tie=Tie.ATTACHED)
        served.remote.change({c.setting: c.new for c in changes(described) if c.setting != VERSION})
    return served


def _connect(projects: Projects, served: Served, described: Description, links: Links) -> Served:
    """Note what there is to put back, and only then add the backend and the webhook."""
    studio, number = projects.studio, described.id
    is_first = served.project.own_settings is None
    if is_first:
        with served.loop.campaign.session() as session:
            own = {"own_overlap": ProjectTask.overlap, "inherited": ~ProjectTask.is_open}
            session.execute(update(ProjectTask).values(own))
            finished = Entry.tile_id.in_(select(ProjectTask.tile_id).where(ProjectTask.inherited))
            queries.mark_stale(session, Staleness.URGENT, finished, ~Entry.inherited)
            session.execute(update(Entry).where(finished).values(inherited=True))
    own_settings = {change.setting: change.old for change in changes(described)}
    lacks_backend = hooks.backend(studio, number, links.credentials) is None
    served = projects.amend(
        served,
        own_settings=own_settings | (served.project.own_settings or {}),
        added_backend=served.project.added_backend or lacks_backend,
    )
    try:
        if served.project.added_backend:  # One that the team entered stays as they entered it.
            hooks.arrange_backend(studio, number, links.studio_url, links.credentials)
    except SyncError:
        if is_first:
            projects.amend(served, own_settings=None, added_backend=False)
        raise
    url, headers = links.webhook("project", number), links.webhook_headers("project", number)
    hooks.arrange_webhook(studio, number, url, headers, EVENTS)
    return served


def detach(projects: Projects, number: int, links: Links) -> list[Change]:
    """Gives the settings that were put back. One that the team has changed since is left alone."""
    served = projects.require(number)
    with served.loop.campaign.lock(SYNC_LOCK):
        served = projects.require(number)
        served.check(described := served.remote.describe())
        restored = _to_restore(served, described)
        hooks.remove_webhook(projects.studio, number, links.webhook_headers("project", number))
        if served.project.added_backend:
            hooks.remove_backend(projects.studio, number, links.credentials)
        served = projects.amend(served, tie=Tie.DETACHED)
        if served.project.own_settings is not None:
            with served.loop.campaign.session() as session:
                _restore(served, session, {change.setting: change.new for change in restored})
        projects.amend(served, own_settings=None, added_backend=False)
    return restored


def delete_predictions(served: Served) -> int:
    """Ours, and no others."""
    with served.loop.campaign.session() as session:
        session.execute(update(ProjectTask).values(ranking=None, place=None))
    return served.remote.delete_predictions(served.family)


def _to_restore(served: Served, described: Description) -> list[Change]:
    restored = []
    for name, own in (served.project.own_settings or {}).items():
        now = described.setting(name)
        if name != VERSION:
            is_ours = now == SETTINGS[name][0]
        elif is_ours := now.startswith(served.family) or now == hooks.BACKEND_TITLE:
            # Label Studio refuses a version whose predictions or backend have gone meanwhile.
            titles = [b.title for b in hooks.backends(served.remote.studio, described.id)]
            own = own if own in (*titles, *served.remote.versions()) else ""
        if is_ours and now != own:
            restored.append(Change(name, now, own, "as it was"))
    return restored


def _restore(served: Served, session: Session, settings: dict[str, Any]) -> None:
    if "maximum_annotations" in settings:
        # Label Studio gives it to every task at once only if none has an overlap of its own.
        for task in session.scalars(select(ProjectTask).where(ProjectTask.overlap > 1)).all():
            served.remote.set_overlap(task.id, 1, is_open=not task.annotations)
    served.remote.change(settings)
    usual = served.remote.describe().setting("maximum_annotations")
    mirror(served, session, whole=True)
    for task in session.scalars(select(ProjectTask).where(~ProjectTask.is_deleted)).all():
        overlap = task.own_overlap or usual
        is_open = task.annotations < overlap and not task.inherited
        if task.overlap != overlap or (task.annotations and task.is_open != is_open):
            served.remote.set_overlap(task.id, overlap, is_open)
        task.own_overlap = task.place = None
