"""The checks of a team's own project."""

from collections.abc import Iterator
from functools import partial

import httpx
from sqlalchemy import select

from campaign.folder import Campaign
from campaign.project import Tie
from campaign.schema import Entry, ProjectTask
from campaign.states import Role
from label_configs.project_config import ProjectConfig
from sync.attached import attach, order
from sync.attached.projects import Served
from terraloop.doctor import checks
from terraloop.doctor.checks import Finding
from terraloop.errors import EXPECTED_ERRORS, UsageError
from terraloop.serving.addresses import Addresses

SAMPLE = 5
ENOUGH_ANSWERS = 5


def examine(home: Campaign, served: Served, addresses: Addresses) -> Iterator[Finding]:
    number, links = served.project.id, addresses.links
    run = partial(checks.run, f"project {number}")
    yield run("config", partial(_config, served))
    yield run(
        "connection", partial(checks.studio_reaches_backend, served.remote.studio, number, links)
    )
    yield run("images", partial(_images, served, addresses.studio_browser_url))
    if served.project.tie == Tie.ATTACHED:
        yield run(
            "webhook",
            partial(checks.webhook_arrives, home, served.remote, links, "project", number),
        )
        yield run("order", partial(_order, served))
    else:
        advice = "Answers are polled, and the order is the project's. Attach it to change that."
        yield Finding(f"project {number}", "order", None, advice)


def _config(served: Served) -> str:
    config = ProjectConfig.parse(served.remote.describe().label_config or "")
    asked = ", ".join(f"{q.name} ({len(q.legend)} classes)" for q in config.questions)
    return f"It shows {' and '.join(config.fields)}, and asks for {asked}."


def _images(served: Served, page: str) -> str | None:
    with served.loop.campaign.session() as session:
        present = select(ProjectTask).where(~ProjectTask.is_deleted)
        # Those that have failed come first.
        by_trouble = present.order_by(ProjectTask.problem.is_(None), ProjectTask.shuffle)
        tasks = session.scalars(by_trouble.limit(SAMPLE)).all()
    for task in tasks:
        try:
            served.images.open(task.links)
            for link in task.links:
                _check_cors(served, link, page)
        except EXPECTED_ERRORS as error:
            raise UsageError(f"Task {task.id}: {error}") from error
    return f"Those of {len(tasks)} tasks load, here and in a browser." if tasks else None


def _check_cors(served: Served, link: str, page: str) -> None:
    if link.startswith("data:") or served.remote.studio.serves(url := served.images.locate(link)):
        return
    try:
        reply = checks.get(str(url), page=page)
    except httpx.HTTPError as error:
        raise UsageError(f"{url.host} does not answer. Check the task's link.") from error
    if not reply.is_redirect:
        checks.browsers_may_load(reply, page, "Correct the tasks' links.")


def _order(served: Served) -> str:
    """By the settings, by the scores that Label Studio holds, and by what people have answered."""
    described, ranking = served.remote.describe(), served.edition().ranking
    again = f"Run `terraloop attach {described.id}` again."
    for change in attach.changes(described):
        if change.setting != attach.VERSION:
            raise UsageError(f"{change.setting} is {change.old}, so order is not by score. {again}")
    with served.loop.campaign.session() as session:
        placed = order.tasks(served.loop, ~order.is_unplaced(ranking), ProjectTask.place > 0)
        tasks = session.scalars(
            placed.where(Entry.role != Role.GOLD).order_by(ProjectTask.place)
        ).all()
        people = len(order.scored_people(session))
    waiting = {task.id: order.score_of(task.place) for task in tasks if task.is_open}
    if not waiting:
        return "No task is waiting."
    version = served.version_name(ranking)
    if described.setting(attach.VERSION) != version:
        raise UsageError(f"The project does not go by {version}, so its order is random. {again}")
    scores = served.remote.scores(waiting, version)
    if any(abs(scores.get(task, -1) - score) > 1e-6 for task, score in waiting.items()):
        raise UsageError(f"Predictions that set the order were deleted or edited. {again}")
    answered = [place for place, task in enumerate(tasks) if task.annotations]
    # Each person holds one task, and may have walked away from it.
    passed_over = answered[-1] + 1 - len(answered) - 2 * people - 2 if answered else 0
    if len(answered) >= ENOUGH_ANSWERS and passed_over > len(answered):
        raise UsageError(
            'People are answering out of order. Ask them to press "Label All Tasks", and not to '
            'open rows or use "Label Tasks As Displayed".'
        )
    return f"The next {len(waiting)} tasks are served by score."
