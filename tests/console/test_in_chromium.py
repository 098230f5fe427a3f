"""Each of the admin's actions, in the browser, with its effect on the campaign."""

import json
import re
import zipfile
from functools import partial

import numpy as np
import pyogrio
import pytest
import rasterio
from playwright.sync_api import expect
from safetensors.numpy import save_file
from sqlalchemy import select

from campaign import facts
from campaign.schema import Answer, Entry
from campaign.states import Role, Source, Stage
from ml_backend.recipe import METADATA_KEY, Point, Recipe, Record
from sync.loop import TRAINING_LOCK
from sync.retrain import retrain
from terraloop.console import uploads
from tests.console.conftest import ADA, BEN, CY
from tests.support.bench import new_loop
from tests.support.rasters import chips, geotiff, pair

expect.set_options(timeout=60_000)


def go(page, path):
    page.goto(re.match("http://[^/]+", page.url)[0] + path)


def press(page, name, said):
    page.get_by_role("button", name=name, exact=True).first.click()
    expect(page.locator(".message").filter(has_text=said)).to_be_visible()


def fact(loop, which):
    with loop.campaign.session() as session:
        return which.get(session)


def scene_files(folder, rng, across=6):
    tiles = [[pair(rng, 64, (x + y) % 3) for x in range(across)] for y in range(across)]
    parts = (np.vstack([np.hstack([t[n] for t in row]) for row in tiles]) for n in range(3))
    return [
        geotiff(folder / f"{name}.tif", np.moveaxis(np.atleast_3d(part), -1, 0))
        for name, part in zip(("before", "after", "truth"), parts, strict=True)
    ]


def test_tiles_are_reopened_reviewed_made_gold_and_retired(bench, browse):
    b = bench(tiles=6, people=[ADA], quality={"overlap": 1})
    b.work({ADA: None})
    b.join(BEN, CY)
    page = browse(b.loop)

    def open_tile(name):
        page.get_by_role("link", name="Tiles", exact=True).click()
        page.get_by_label("Name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator(".gallery li")).to_have_count(1)
        page.get_by_role("link", name=name).click()
        return partial(b.all, Entry, Entry.id == int(page.url.rpartition("/")[2]))

    entries = open_tile("chip1")
    press(page, "Reopen", "Reopened chip1")
    b.sync()
    b.work({BEN: None, CY: None})
    assert [(entry.stage, entry.votes) for entry in entries()] == [(Stage.SETTLED, 2)]

    go(page, f"/annotators/{b.person(CY).id}")
    press(page, "Make expert", "an expert")
    entries = open_tile("chip2")
    press(page, "Send to review", "Sent chip2 to review")
    b.sync()
    assert [b.entry(task).id for task in b.queue(CY)] == [entries()[0].id]

    entries = open_tile("chip3")
    press(page, "Make gold", "Made chip3 gold")
    assert entries()[0].role == Role.GOLD
    press(page, "Retire gold", "Retired the gold of chip3")
    assert entries()[0].role == Role.WORK
    page.get_by_role("link", name="Activity").click()
    expect(page.get_by_role("row").filter(has_text="admin")).to_have_count(6)


def test_people_are_paused_resumed_and_released(bench, browse):
    b = bench(tiles=60, people=[BEN], gold=True, quality={"newcomer_gold": 1})
    b.work({BEN: "careless"}, rounds=1, at_most=4)
    page = browse(b.loop)
    page.get_by_role("link", name="Annotators").first.click()
    page.get_by_role("link", name=BEN).click()
    expect(page.locator(".gallery .overlay").first).to_have_js_property("naturalWidth", 64)
    for name, said, has_work in [
        ("Pause", "Paused", False),
        ("Resume", "Resumed", True),
        ("Go by their score", "to their score", True),
        ("Release", "Released", False),
        ("Enrol", "Enrolled", True),
    ]:
        press(page, name, said)
        b.sync()
        assert bool(b.queue(BEN)) == has_work, name
    for name, said, is_expert in [
        ("Make expert", "expert", True),
        ("Make regular", "ordinary", False),
    ]:
        press(page, name, said)
        assert b.person(BEN).expert == is_expert
    page.get_by_role("link", name="Annotators").first.click()
    press(page, "Invite", "Cannot reach Label Studio")


def test_versions_are_trained_watched_compared_promoted_and_rolled_back(bench, browse):
    b = bench(tiles=40, people=[ADA], validation=0.3, quality={"overlap": 1})
    page, campaign = browse(b.loop), b.loop.campaign
    page.get_by_role("link", name="Models").click()
    press(page, "Train now", "No label holds anything drawn yet")
    b.work({ADA: None})
    b.learn()
    assert retrain(b.loop) is None
    press(page, "Train now", "Asked for a new version")

    (checkpoint := campaign.model_path("unfinished/from-1")).parent.mkdir()
    curve = [Point(step=n, seconds=n, loss=1 / n, f1=n / 10) for n in (1, 2, 4)]
    with campaign.lock(TRAINING_LOCK):
        for points in (2, 3):
            record = Record(recipe=Recipe(), curve=curve[:points]).model_dump(mode="json")
            save_file(
                {}, checkpoint.with_name(".new"), {METADATA_KEY: json.dumps({"record": record})}
            )
            checkpoint.with_name(".new").replace(checkpoint)
            expect(page.locator(".chart circle")).to_have_count(2 * points)
    b.loop.kind.learner.level = 71
    assert retrain(b.loop).id == 2

    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text("Version 2 differs from version 1")).to_be_visible()
    expect(page.locator(".triple .overlay").nth(2)).to_have_js_property("naturalWidth", 64)
    page.get_by_role("link", name="Models").click()
    press(page, "Promote", "Version 1 is live")
    assert fact(b.loop, facts.LIVE_VERSION) == 1
    press(page, "Roll back", "Version 2 is live")
    assert fact(b.loop, facts.LIVE_VERSION) == 2


def test_imagery_and_then_gold_are_added_by_upload(tmp_path, browse, monkeypatch):
    monkeypatch.setattr(uploads, "SLICE", 4000)
    loop, (before, after, masks) = new_loop(tmp_path / "c"), chips(tmp_path, 10)
    page = browse(loop)
    page.get_by_role("link", name="Add imagery").click()
    press(page, "Upload and add", "No file has arrived")

    def upload(outcome, **chosen):
        for label, files in chosen.items():
            page.get_by_label(
                f"{label}: {'files' if isinstance(files, list) else 'folder'}"
            ).set_input_files(files)
        press(page, "Upload and add", "Started")
        expect(page.locator(".job").first).to_contain_text(outcome)

    upload(
        "before/A/chip1.png has no file",
        Before=before,
        After=[after / "chip0.png", after / "chip2.png"],
    )
    assert not list((loop.campaign.folder / "uploads").iterdir())
    upload("tiles: 10", Before=before, After=sorted(after.iterdir()), Labels=[masks / "chip1.png"])
    upload("gold: 2", Gold=masks)
    with loop.campaign.session() as session:
        entries = session.scalars(select(Entry)).all()
        stored = loop.campaign.folder / entries[3].tile.scene.dates[1]["files"][0]
        assert sum(entry.role == Role.GOLD for entry in entries) == 2
        assert entries[1].label.source == Source.GIVEN
    assert stored.read_bytes() == (after / "chip3.png").read_bytes()


@pytest.fixture
def mapped(bench, tmp_path, rng, jobs_here):
    """One georeferenced scene of 6 x 6 tiles, with labels and a model."""
    files = scene_files(tmp_path, rng)
    b = bench(files=files, people=[ADA], imagery={"tile_size": 64}, quality={"overlap": 1})
    with rasterio.open(files[2]) as file:
        b.whole = file.read(1) // 255
    for task in b.queue(ADA):
        with b.session() as session:
            tile = session.get(Entry, b.entry(task).id).tile
        b.draw(task, ADA, b.whole[tile.top : tile.top + 64, tile.left : tile.left + 64])
    b.sync()
    b.learn()
    jobs_here(b.loop)
    return b


def test_every_export_and_the_area_report_are_downloaded(mapped, browse, tmp_path):
    b, page = mapped, browse(mapped.loop)
    page.get_by_role("link", name="Data").click()

    def download(link):
        with page.expect_download() as coming:
            link.click()
        coming.value.save_as(path := tmp_path / "saved" / coming.value.suggested_filename)
        return path

    def export(title):
        press(page, f"Export {title}", "Started")
        return download(page.locator(".job").first.get_by_role("link"))

    with rasterio.open(f"zip://{export('Map as GeoTIFF')}!before.tif") as file:
        assert np.array_equal(file.read(1), 255 * b.whole)
    counts = {len(pyogrio.raw.read(export(t))[2]) for t in ("GeoPackage", "GeoJSON", "Shapefile")}
    assert len(counts) == 1
    assert counts.pop() > 20
    for title, ending in (("Training data", "manifest.json"), ("COCO", "train.json")):
        assert any(name.endswith(ending) for name in zipfile.ZipFile(export(title)).namelist())
    assert download(page.get_by_role("link", name="Download", exact=True)).read_text() == "70"

    page.get_by_label("Points").fill("30")
    press(page, "Draw a sample", "Started")
    expect(page.get_by_text("0 of 30 points have a label")).to_be_visible()
    b.join(BEN)
    while tasks := b.queue(ADA, "area"):
        for task in tasks:
            with b.session() as session:
                tile = session.get(Entry, b.entry(task).id).tile
            truth = b.whole[tile.top + tile.height // 2, tile.left + tile.width // 2]
            b.channel.submit(
                task, ADA, b.loop.kind.question("area").to_result(np.full((1, 1), truth))
            )
        b.sync()
    rows = download(page.locator("#area").get_by_role("link", name="CSV")).read_text().splitlines()
    assert float(rows[2].split(",")[2]) == pytest.approx(b.whole.sum() / 100, rel=0.01)


def test_the_map_swipes_shows_layers_and_opens_a_tile(mapped, browse):
    page = browse(mapped.loop)
    page.get_by_role("link", name="Map", exact=True).click()

    def seen():
        page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        expect(page.locator("#map-state")).to_be_empty()
        script = """(c) => { const s = Math.min(c.width, c.height), small = new OffscreenCanvas(96, 96).getContext("2d");
            small.drawImage(c, (c.width - s) / 2, (c.height - s) / 2, s, s, 0, 0, 96, 96);
            return [...small.getImageData(0, 0, 96, 96).data]; }"""  # noqa: E501
        return np.reshape(page.locator("#map").evaluate(script), (96, 96, 4))

    def matches(found):
        return (found == mapped.whole[2::4, 2::4].astype(bool)).mean() > 0.97

    for name in ("Labels", "Tile status"):
        page.get_by_label(name).uncheck()
    page.get_by_label("Swipe").press("Home")
    assert matches(seen()[..., 1] > 170)
    page.keyboard.press("End")
    assert not (seen()[..., 1] > 170)[:, :-1].any()
    page.get_by_label("Prediction").check()
    assert matches(seen()[..., 0] - seen()[..., 1] > 50)

    box = page.locator("#map").bounding_box()
    step = min(box["width"], box["height"]) / 6
    page.mouse.click(
        box["x"] + box["width"] / 2 + 1.5 * step, box["y"] + box["height"] / 2 - 2.5 * step
    )
    expect(page.get_by_role("heading", level=1)).to_have_text("before_0000_0256")
    page.get_by_role("link", name="See it on the map").click()
    for key in (*["ArrowDown"] * 4, "Enter"):
        page.locator("#map").press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("before_0064_0256")


def test_every_page_fits_a_phone_and_is_reached_by_the_keyboard(mapped, browse):
    page = browse(mapped.loop)
    page.set_viewport_size({"width": 390, "height": 800})
    pages = "/ /map /tiles?name=_0000_ /tiles/1 /annotators /annotators/2 /annotators/2/own /models"
    for path in f"{pages} /data /activity".split():
        go(page, path)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
        controls = page.locator(
            ":is(a, button, input, select, canvas, [tabindex]):visible:not(:disabled)"
        )
        count = controls.evaluate_all("(all) => all.map((each) => each.dataset.missed = 1).length")
        for _ in range(count):
            page.keyboard.press("Tab")
            page.evaluate("delete document.activeElement.dataset.missed")
        assert page.locator("[data-missed]").count() == 0, path


def test_answers_that_were_deleted_together_are_kept_or_retracted(bench, browse):
    b = bench(tiles=10, people=[ADA], quality={"overlap": 1})
    tasks = b.queue(ADA)
    b.work({ADA: None})
    page = browse(b.loop)
    for name, gone, counted in (
        ("Keep the answers", tasks[:5], 10),
        ("Retract them", tasks[5:], 5),
    ):
        for task in gone:
            b.channel.delete(task, *task.submissions)
        b.sync()
        page.reload()
        press(page, name, "count: 5")
        assert len(b.all(Answer, Answer.counts)) == counted


def test_the_triage_list_is_downloaded(bench, browse, jobs_here):
    jobs_here(loop := bench(tiles=5, triage={"enabled": True}).loop)
    page = browse(loop)
    page.get_by_role("link", name="Data").click()
    press(page, "Export Triage list", "Started")
    with page.expect_download() as coming:
        page.get_by_role("link", name="triage.csv").click()
    assert len(coming.value.path().read_text().splitlines()) == 6
