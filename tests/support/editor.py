"""Label Studio's editor in Chromium, as an annotator uses it."""

import io
import os
import shutil
from contextlib import contextmanager
from urllib.parse import urljoin

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import eventually

# Nothing but loopback resolves, so the browser cannot call out.
FLAGS = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium(width=1280, height=860):
    """Debian's Chromium if it is on the path, otherwise the one that Playwright installs."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(60_000)
        yield page
        browser.close()


class Editor:
    """`frame` selects what holds the image that is drawn on."""

    def __init__(self, page, frame=".picture"):
        self.page, self.frame = page, page.locator(frame).last
        self.picture = self.frame.locator('img[alt="image"]')

    def log_in(self, url, email):
        """By the form's own request, which spares loading the home page."""
        form = f"{url}/user/login/"
        self.page.request.get(form)
        token = next(c["value"] for c in self.page.context.cookies() if c["name"] == "csrftoken")
        fields = {"email": email, "password": "a-test-password", "csrfmiddlewaretoken": token}
        assert self.page.request.post(form, form=fields, max_redirects=0).status == 302

    def label_all_tasks(self, url, project):
        self.page.goto(f"{url}/projects/{project}/data")
        self.page.get_by_role("button", name="Label All Tasks").click()
        self.settle()

    def sign_up(self, link, email):
        page = self.page
        page.goto(link)
        page.fill("#email", email)
        page.fill("#password", "a-test-password")
        page.select_option("#how_find_us", index=1)
        page.get_by_role("button", name="Create Account").click()
        page.get_by_text("Recent Projects").wait_for()

        def queue_is_filled():
            found = page.request.get(urljoin(link, "/api/projects/"), params={"title": email})
            return any(project["task_number"] for project in found.json()["results"])

        eventually(queue_is_filled)
        page.goto(urljoin(link, "/projects"))
        page.get_by_role("link").filter(has_text=email).click()
        page.get_by_role("button", name="Label All Tasks").click()
        page.get_by_text("flips between after and before").wait_for()
        page.keyboard.press("Escape")
        self.settle()

    @property
    def key(self):
        return self.page.locator(".task-css style").text_content().split("/")[-2]

    def keep_picture(self, name):
        """For a person to look at, where SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=f"{folder}/{name}.png")

    def settle(self):
        self.frame.locator("canvas").first.wait_for()
        self.page.wait_for_function("[...document.images].every(image => image.complete)")
        self.rest(400)

    def rest(self, milliseconds):
        """That long, and then until the page is idle, which takes longer on a busy machine."""
        wait = "ms => new Promise(go => setTimeout(requestIdleCallback, ms, go, {timeout: 2000}))"
        self.page.evaluate(f"{wait}.then(() => null)", milliseconds)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.rest(120)

    def finish(self, key="Control+Enter"):
        """Submit, or skip, and wait for the next task."""
        shown = self.picture.get_attribute("src")
        self.page.keyboard.press(key)
        expect(self.picture).not_to_have_attribute("src", shown, timeout=60_000)
        self.settle()

    def on_screen(self, points, shape):
        """Where points of the tile, as (x, y) in its pixels, are in the window."""
        box = self.picture.bounding_box()
        scale = np.array([box["width"] / shape[1], box["height"] / shape[0]])
        return np.array([box["x"], box["y"]]) + np.asarray(points) * scale

    def seen(self, shape):
        """The colour on screen at the centre of each pixel of the tile, and which are in view."""
        centres = np.stack(np.meshgrid(np.arange(shape[1]), np.arange(shape[0])), -1) + 0.5
        x, y = np.moveaxis(self.on_screen(centres, shape).astype(int), -1, 0)
        frame = self.frame.locator(".konvajs-content").first.bounding_box()
        in_view = (x > frame["x"]) & (x < frame["x"] + frame["width"] - 1)
        in_view &= (y > frame["y"]) & (y < frame["y"] + frame["height"] - 1)
        screen = np.asarray(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"), int)
        return screen[y * in_view, x * in_view], in_view

    def stroke(self, points, shape):
        start, end = self.on_screen(points, shape)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=12)
        self.page.mouse.up()
        self.rest(300)

    def click(self, points, shape):
        for point in self.on_screen(points, shape):
            self.page.mouse.click(*point)
            self.rest(350)  # Any sooner would be a double click.

    def accept_suggestion(self):
        self.page.get_by_test_id("bottombar-accept-suggestions-button").click()
        self.rest(300)
