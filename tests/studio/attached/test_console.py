"""What the console needs of Label Studio: invitations, annotators' passwords, and projects."""

import pytest

from sync import cycle, intake
from sync.loop import Loop
from terraloop.console import passwords
from terraloop.demo.account import Account
from terraloop.serving.connection import connect
from tests.support.editor import chromium
from tests.support.rasters import chips

NEWCOMER = "invited@simulated.example"


@pytest.fixture
def console(home):
    with chromium() as page:
        page.goto(
            f"{home.addresses.links.browser_url}/login?ticket={passwords.ticket(home.campaign)}"
        )
        yield page


def test_someone_invited_logs_in_to_their_own_page_and_finds_their_queue(home, console, tmp_path):
    page, loop = console, Loop.of(home.campaign)
    intake.add(loop, chips(tmp_path / "own", 4)[:2])
    page.get_by_role("link", name="Annotators").first.click()
    page.get_by_role("button", name="Invite").click()
    account = Account(page.get_by_label("Invite link").input_value(), NEWCOMER, "their-password")
    cycle.sync(loop, connect(home.campaign, home.addresses))
    page.get_by_role("button", name="Log out").click()

    page.get_by_role("link", name="I am an annotator").click()
    for password, seen in (("another-password", "is wrong"), ("their-password", NEWCOMER)):
        page.get_by_label("Email").fill(NEWCOMER.upper())
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        page.get_by_text(seen).wait_for()
    queue = page.get_by_role("link", name="Open your queue").get_attribute("href")
    assert queue == f"{home.addresses.studio_url}/projects/{account.project()}/data?labeling=1"
    assert page.url in account.http.get(f"/api/projects/{account.project()}").json()["description"]


def test_an_attached_project_has_the_same_pages_and_actions(home, console, pairs):
    project, tasks = pairs(3)
    home.run("attach", project.id)
    project.answer("ada", tasks[1])
    home.sync(project)
    page = console
    page.get_by_role("link", name="Data").first.click()
    page.get_by_role("link", name=f"Project {project.id}").click()
    for name in ("Map", "Annotators", "Models", "Data", "Tiles"):
        page.get_by_role("link", name=name, exact=True).first.click()
        page.get_by_role("heading", name=name, level=1).wait_for()
    page.get_by_role("link").filter(has_text="1 answer").click()
    page.wait_for_function(
        "() => [...document.images].every((i) => !i.offsetParent || i.naturalWidth)"
    )
    page.get_by_role("button", name="Send to review").click()
    page.get_by_text("An admin sent it").wait_for()
    assert home.entries(project)[tasks[1]].stage == "review"
