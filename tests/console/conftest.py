"""The real backend, over a campaign on the in-memory channel."""

import re
import threading
from dataclasses import dataclass

import pytest
from werkzeug.serving import make_server

from terraloop.console import jobs, passwords
from terraloop.serving.addresses import Addresses
from terraloop.serving.backend import create_app
from terraloop.serving.model_server import ProjectsBackend
from tests.support.editor import chromium

ADA, BEN, CY = "ada@example.com", "ben@example.com", "cy@example.com"


class Visitor:
    """A browser's requests, without the browser."""

    def __init__(self, app, address="127.0.0.1"):
        self.client = app.test_client()
        self.client.environ_base["REMOTE_ADDR"] = address
        self.get = self.client.get

    @property
    def token(self):
        return re.search(r'name="csrf_token" value="(.+?)"', self.get("/login").text)[1]

    def post(self, path, **fields):
        return self.client.post(path, data={"csrf_token": self.token, **fields})

    def put(self, path, content, **query):
        headers = {"X-CSRFToken": self.token, "X-Requested-With": "fetch"}
        return self.client.put(path, data=content, query_string=query, headers=headers)


@dataclass
class Site:
    loop: object
    app: object

    def visitor(self, *address):
        return Visitor(self.app, *address)

    def admin(self):
        visitor = self.visitor()
        visitor.post("/login", password=passwords.current(self.loop.campaign))
        return visitor

    def annotator(self, email):
        """Label Studio's check of their password has a test of its own."""
        visitor = self.visitor()
        with visitor.client.session_transaction() as session:
            session.update(who=email, stamp=passwords.stamp(self.loop.campaign))
        return visitor


@pytest.fixture
def site(refusing_url, monkeypatch):
    """Label Studio is not there."""
    monkeypatch.setenv("LABEL_STUDIO_URL", refusing_url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "unused")

    def site(loop):
        addresses = Addresses.of(loop.campaign)
        return Site(loop, create_app(loop, addresses, ProjectsBackend(loop, addresses)))

    return site


@pytest.fixture
def jobs_here(monkeypatch):
    """Jobs run in this process, on the loop that is given, so that they have its learner."""

    def jobs_here(loop):
        monkeypatch.setattr(jobs.Loop, "of", lambda _: loop)
        monkeypatch.setattr(jobs.Jobs, "_watch", lambda _, n: jobs.run(loop.campaign, n))

    return jobs_here


@pytest.fixture(scope="module")
def _browser():
    with chromium() as page:
        yield page.context.browser


@pytest.fixture
def browse(site, _browser):
    """A page that is logged in. The test fails on a script's error, or a call to another host."""
    servers, context, problems = [], _browser.new_context(), []

    def browse(loop):
        servers.append(server := make_server("127.0.0.1", 0, site(loop).app, threaded=True))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        page, url = context.new_page(), f"http://127.0.0.1:{server.port}"
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Security Policy" in said.text and problems.append(said))
        page.on("request", lambda asked: asked.url.startswith(url) or problems.append(asked))
        page.goto(url)
        page.keyboard.type(passwords.current(loop.campaign))
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Overview").wait_for()
        return page

    yield browse
    context.close()
    for server in servers:
        server.shutdown()
    assert not problems
