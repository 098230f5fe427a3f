import csv
import io
import re
from datetime import timedelta
from html import unescape

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from campaign.schema import Scene
from campaign.states import Purpose
from ml_backend.progress import quietly
from sync import adding, conduct, pace
from sync.addition import Addition, Sampling
from sync.views import pyramid
from terraloop.console import errands, uploads
from terraloop.demo import cover
from terraloop.errors import UsageError
from tests.console.conftest import ADA, BEN, CY
from tests.support.bench import new_loop
from tests.support.rasters import box_of, chips, geotiff, layer
from tests.support.servers import eventually

UPLOAD = "0" * 32


def crawl(visitor):
    """Every page and picture that links lead to, each of which must be served."""
    waiting, seen, kinds = ["/"], {}, {}
    while waiting:
        url = waiting.pop(0)
        kind = re.sub(r"\d+", "N", url)
        if url not in seen and kinds.get(kind, 0) < 3:
            kinds[kind], seen[url] = kinds.get(kind, 0) + 1, (reply := visitor.get(url))
            assert reply.status_code == 200, (url, reply.text[-900:])
            if reply.mimetype == "text/html":
                found = re.findall(r'(?:href|src|data-load)="(/[^"#]*)', reply.text)
                waiting += map(unescape, found)
            reply.get_data()
            reply.close()
    return seen


def picture(reply):
    return np.asarray(Image.open(io.BytesIO(reply.data)).convert("RGBA"))


@pytest.mark.storage
def test_every_link_of_a_campaign_at_work_is_served(bench, site):
    b = bench(tiles=60, people=[ADA, BEN, CY], gold=True, validation=0.25)
    for _ in range(2):
        b.work({ADA: "careful", BEN: "careless", CY: "submit_only"}, rounds=2)
        b.learn()
    conduct.review(b.loop)
    admin = site(b.loop).admin()
    kinds = {re.sub(r"\d+|\?.*", "", url) for url in crawl(admin)}
    assert {"/pictures/answers/", "/pictures//disagreement", "/models//against/"} <= kinds
    for name in ("0", "1", "labels", "prediction", "uncertainty", "status"):
        assert picture(admin.get(f"/map/0/{name}/0/0/0"))[..., 3].any(), name
    for order in ("next", "changed", "confidence"):
        assert admin.get(f"/tiles?order={order}&name=CHIP&annotator=2").status_code == 200


@pytest.mark.parametrize("kind", ["change", "landcover", "chips", "photos"])
def test_an_empty_campaign_says_what_to_do_next(kind, tmp_path, site):
    pages = crawl(site(new_loop(tmp_path, kind=kind)).admin())
    for url in ("/", "/map", "/tiles"):
        assert "Add imagery" in pages[url].text
    assert "Press Invite" in pages["/annotators"].text


def test_chips_show_their_question_and_class(tmp_path, site):
    loop = new_loop(tmp_path / "c", kind="chips", legend=tuple(cover.FIELDS), chips={"metres": 25})
    image, truth, prior = cover.generate(tmp_path, only_fields=True)
    adding.add(loop, Addition([image], truth, sampling=Sampling(prior, 40)))
    admin = site(loop).admin()
    crawl(admin)
    assert any(f"Is it {name}?" in admin.get("/tiles/1").text for name in loop.kind.classes.names)
    assert picture(admin.get("/map/1/status/0/0/0"))[..., 3].any()


def test_names_stay_text_in_pages_and_tables(bench, site, tmp_path):
    person, tile = "=<img src=x>@example.com", "=SUM(1)<i>'\"{}"
    b = bench(people=[person], files=chips(tmp_path / "odd", 8, name=tile.format))
    b.work({person: None})
    admin = site(b.loop).admin()
    admin.post("/tiles/1/reopen")
    admin.post("/annotators/2/pause")
    pages = crawl(admin)
    html = "".join(reply.text for reply in pages.values() if reply.mimetype == "text/html")
    assert ("&lt;img src=x&gt;" in html, "=SUM(1)&lt;i&gt;" in html) == (True, True)
    assert ("<img src=x>" in html, "<i>" in html) == (False, False)
    for url, name in (("/annotators/all.csv", person), ("/tiles/all.csv", tile.format(0))):
        assert f"'{name}" in [row[0] for row in csv.reader(io.StringIO(admin.get(url).text))]


@pytest.mark.parametrize(
    "url",
    [
        "/tiles?page=0",
        "/tiles?stage=odd",
        "/tiles?name=%00",
        "/tiles?question=odd",
        f"/tiles?annotator={10**30}",
        f"/tiles/{10**30}",
        "/pictures/1/date/2",
        "/pictures/1/label",
        "/pictures/1/model/1",
        "/map?scene=99",
        "/map/0/odd/0/0/0",
        "/map/0/0/9/0/0",
        f"/map/0/status/0/{10**30}/0",
        "/models/compare?a=1&b=x",
        "/annotators?order=odd",
        "/activity?show=odd",
        "/data/downloads/1",
        "/data/area.csv",
    ],
)
def test_a_wrong_address_gets_a_message(url, bench, site):
    assert site(bench(tiles=2).loop).admin().get(url).status_code in (400, 404, 422)


def test_a_campaign_in_triage_is_not_called_done(bench, site):
    assert "Known once" in site(bench(tiles=8, triage={"enabled": True}).loop).admin().get("/").text


def test_loose_photos_and_their_masks_are_a_site_of_their_own(tmp_path, site, jobs_here, rng):
    loop = new_loop(tmp_path / "c", kind="photos")
    jobs_here(loop)
    admin = site(loop).admin()
    for upload in ("a" * 32, "b" * 32):
        for name, pixels in (
            ("photos", rng.integers(0, 255, (40, 40, 3))),
            ("labels", np.ones((40, 40))),
        ):
            Image.fromarray(pixels.astype(np.uint8)).save(file := io.BytesIO(), "PNG")
            admin.put(f"/data/uploads/{upload}", file.getvalue(), name=f"{name}/north.png", size=1)
        admin.post("/data/add", upload=upload)
    eventually(lambda: admin.get("/data").text.count("labels: 1") == 2, 30)
    with loop.campaign.session() as session:
        assert len({scene.about["site"] for scene in session.scalars(select(Scene))}) == 2


VRT = """<VRTDataset rasterXSize="64" rasterYSize="64"><VRTRasterBand dataType="Byte">
<SimpleSource><SourceFilename>{}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"""
ITEM = """{{"type": "Feature", "stac_version": "1.0.0", "id": "a", "properties": {{}},
"assets": {{"image": {{"href": "{}"}}}}}}"""
LAYER = """<OGRVRTDataSource><OGRVRTLayer name="own">
<SrcDataSource>{}.gpkg</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("imagery/a.vrt", VRT),
        ("imagery/a.tif", VRT),
        ("gold/a.csv", VRT),
        ("imagery/a.json", ITEM),
        ("aoi/a.geojson", LAYER),
        ("photos/a.csv", "site,latitude,longitude,north\n1,45,15,{}\n"),
    ],
)
def test_an_upload_cannot_name_the_server_s_other_files(tmp_path, name, content):
    loop, other = new_loop(tmp_path / "c", kind="landcover"), tmp_path / "own.tif"
    geotiff(other, np.ones((64, 64), np.uint8))
    layer(tmp_path / "own.gpkg", [box_of(0, 0, 9, 9)]).rename(f"{other}.gpkg")
    uploads.receive(loop.campaign, UPLOAD, name, 0, 1, content.format(other).encode())
    with pytest.raises(UsageError, match=f"^{name} names other files"):
        errands.Add(upload=UPLOAD).run(loop, tmp_path, quietly)


def test_the_gallery_finds_tiles_by_any_part_of_their_name(bench, site):
    admin = site(bench(tiles=12).loop).admin()

    def found(query):
        return re.findall(r'<b title="(.+?)"', admin.get(f"/tiles?{query}").text)

    assert found("name=P1") == ["chip1", "chip10", "chip11"]
    assert found("name=%25") == found("stage=settled") == []


def test_a_large_scene_fills_in_over_several_requests(tmp_path, site, rng, monkeypatch):
    monkeypatch.setattr(pyramid, "SIDE", 64)
    monkeypatch.setattr(pyramid, "SECONDS", 0)
    loop, ramp = new_loop(tmp_path / "c", kind="landcover"), np.arange(256, dtype=np.uint8)
    image = geotiff(tmp_path / "a.tif", np.tile(ramp, (3, 256, 1)))
    adding.add(loop, Addition([image], tile_size=64))
    admin = site(loop).admin()
    replies = [admin.get("/map/1/0/2/0/0") for _ in range(5)]
    assert [reply.status_code for reply in replies] == [202, 202, 202, 200, 200]
    assert [(picture(each)[..., 3] > 0).mean() for each in replies] == [0.25, 0.5, 0.75, 1, 1]
    assert np.abs(picture(replies[-1])[..., 1] - np.arange(1.5, 256, 4)).mean() < 3


def test_the_labels_layer_follows_the_labels(bench, site):
    b = bench(tiles=4, people=[ADA])
    admin = site(b.loop).admin()

    def painted():
        return np.count_nonzero(picture(admin.get("/map/0/labels/0/0/0"))[..., 3])

    assert painted() == 0
    mask, (first, second, *_) = np.zeros((64, 64), np.uint8), b.queue(ADA)
    mask[:10, :10] = 1
    for task, total in ((first, 100), (second, 200)):
        b.draw(task, ADA, mask)
        b.sync()
        assert painted() == total


def test_an_annotators_page_changes_alike_after_gold_and_work(bench, site):
    b = bench(tiles=120, people=[ADA], gold=True, quality={"overlap": 1})
    ada, pages, purposes = site(b.loop).annotator(ADA), [], []
    for count in range(1, 2 * conduct.ROUND + 1):
        task = b.queue(ADA)[0]
        purposes.append(b.assignment(task).purpose)
        b.draw(task, ADA, b.truth(task))
        b.sync()
        conduct.review(b.loop, force=True)
        page = ada.get("/me").text.partition("<main")[2]
        assert f"<strong>{count}</strong><p>of the team&#39;s {count}<" in page
        pages.append(re.sub(r'value=".+?"|<strong>\d+</strong><p>of the team.+?<', "", page))
    assert {Purpose.GOLD, Purpose.WORK} == set(purposes[1 : conduct.ROUND - 1])
    changes = [n + 1 for n in range(1, len(pages)) if pages[n] != pages[n - 1]]
    assert changes == [conduct.ROUND, 2 * conduct.ROUND]
    assert b.person(ADA).points == 2 * conduct.ROUND * 10


def test_careless_work_shows_in_agreement_and_signs(bench):
    b = bench(tiles=40, people=[ADA, BEN, CY], quality={"overlap": 3})
    for person in (ADA, BEN, CY):
        while tasks := b.queue(person):
            for task in tasks:
                b.draw(task, person, b.truth(task) * (person != CY), seconds=len(person))
            b.sync()
    assert (conduct.review(b.loop), conduct.review(b.loop)) == (True, False)
    with b.session() as session:
        ada, cy = (conduct.REVIEW.get(session).people[b.person(p).id] for p in (ADA, CY))
    assert (ada.seconds, cy.seconds) == (len(ADA), len(CY))
    assert ada.with_others > 0.9 > 0.1 > cy.with_others
    assert [sign.name for sign in cy.signs] == ["blank"]


def test_pace_leaves_breaks_out_and_counts_what_is_saved(bench):
    b = bench(tiles=40, people=[ADA], quality={"overlap": 1})
    for count in range(20):
        b.channel.clock += timedelta(hours=9) if count == 10 else timedelta(seconds=30)
        b.draw(task := b.queue(ADA)[0], ADA, b.truth(task))
        b.sync()
    with b.session() as session:
        used = pace.saving(b.loop, session)
        found = pace.pace(b.loop, session, b.channel.clock, used, left=20)
    assert (found.answers_an_hour, found.hours_left) == pytest.approx((120, 20 / 120))
    assert (sum(found.answers), found.answers[-1]) == (20, 10)
    assert (used.saved, pace.Saving(20, 25, 3).saved) == (0, 35)


@pytest.mark.parametrize("name", ["gold/../../x", "/etc/x", "odd/a.tif", "gold", "", "gold/a\0"])
def test_an_upload_stays_in_its_folder(name, bench, site):
    loop = bench(tiles=2).loop
    reply = site(loop).admin().put(f"/data/uploads/{UPLOAD}", b"x", name=name, size=1)
    assert (reply.status_code, "Rename it" in reply.text) == (422, True)
    assert not (loop.campaign.private / "arriving").exists()


def test_an_upload_is_refused_if_it_is_too_large_or_has_a_gap(bench, site, monkeypatch):
    admin = site(bench(tiles=2).loop).admin()

    def put(content=b"x", **query):
        return admin.put(f"/data/uploads/{UPLOAD}", content, name="gold/a.tif", **query)

    assert "is over 128 GB" in put(size=2**40).text
    assert (put(size=3).status_code, "was lost" in put(start=2, size=3).text) == (204, True)
    monkeypatch.setattr(uploads, "SPARE_BYTES", 2**60)
    assert "no room" in put(size=3).text
