import json

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from campaign.schema import Label, Scene
from imagery.errors import ImageryError
from imagery.tables import read_rows
from ml_backend.objects import ObjectFinder, can_find_objects
from ml_backend.prediction import Prediction
from sync.intake import add
from sync.photos import sites
from sync.photos.finding import photos_at
from sync.retrain import retrain
from terraloop.demo import views
from tests.support.bench import Brightening, new_loop
from tests.support.rasters import picture

SKY, GRASS, SOIL = 5, 1, 6


@pytest.fixture
def loop(tmp_path):
    return new_loop(
        tmp_path / "campaign",
        kind="photos",
        photos={"detector": ""},
        imagery={"hosts": ["127.0.0.1:*"]},
    )


def labelme(path, width, height, *shapes):
    drawn = [
        {"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes
    ]
    path.write_text(json.dumps({"shapes": drawn, "imageWidth": width, "imageHeight": height}))


def test_a_photo_is_turned_upright_and_its_labelme_polygons_fit_it(loop, tmp_path):
    tags, folder = Image.Exif(), tmp_path / "sites" / "Hill"
    tags[0x0112] = 6
    lying = np.zeros((600, 1024, 3), np.uint8)
    lying[:, :256] = 255
    folder.mkdir(parents=True)
    for name in ("N.JPG", "up.jpg"):
        Image.fromarray(lying).save(folder / name, "JPEG", exif=tags)
    top = [[0, 0], [600, 0], [600, 256], [0, 256]]
    labelme(
        folder / "N.json",
        600,
        1024,
        ("grass", "rectangle", [[0, 0], [600, 1024]]),
        ("Sky", "polygon", top),
    )
    assert add(loop, [folder.parent], labels=folder.parent).labels == 1
    with loop.campaign.session() as session:
        mask = session.scalar(select(Label.value))
    (copy,) = (loop.campaign.folder / "working-copies").glob("Hill_north.*")
    np.testing.assert_array_equal(
        mask, np.where(np.asarray(Image.open(copy))[..., 0] > 127, SKY, GRASS)
    )
    labelme(folder / "N.json", 600, 1024, ("cloud", "polygon", top))
    with pytest.raises(ImageryError, match="has the label 'cloud'"):
        add(loop, [folder.parent], labels=folder.parent)


@pytest.mark.storage
def test_shares_weigh_the_down_photo_and_ties_go_by_the_legend(loop, tmp_path):
    for direction, classes in (("north", [SKY, GRASS]), ("east", [SKY, 0]), ("down", [SOIL, SOIL])):
        picture(tmp_path / "in" / f"x_{direction}.jpg", np.zeros((20, 20, 3), np.uint8))
        picture(
            tmp_path / "masks" / f"x_{direction}.png",
            np.uint8([classes]).repeat(10, 1).repeat(20, 0),
        )
    add(loop, [tmp_path / "in"], labels=tmp_path / "masks")
    (site,) = sites.features(loop)
    assert [site.fields[f"label_{n}"] for n in (1, 2, 3, 4)] == [
        "Sky",
        "Background",
        "Grass",
        "Soil",
    ]
    assert [site.fields[f"share {name}"] for name in ("Sky", "Soil", "Road")] == [0.4, 0.2, 0]


def test_the_model_fills_in_for_unlabelled_photos_but_not_on_objects(loop, tmp_path, monkeypatch):
    def all_grass(self, tiles):
        for pixels in tiles:
            yield Prediction(
                np.eye(13, dtype="f4")[np.ones(pixels.valid.shape, int), :].transpose(2, 0, 1),
                pixels.valid,
            )

    monkeypatch.setattr(Brightening, "predict", all_grass)
    photos, truth = views.generate(tmp_path, sites=2)
    for mask in (truth / "site-2").iterdir():
        mask.unlink()
    add(loop, [photos], labels=truth)
    retrain(loop, force=True)
    monkeypatch.setattr(sites, "_objects", lambda loop, tile, _: np.arange(tile.width) < 64)
    settings = loop.settings
    loop.campaign.settings = settings.model_copy(update={"photos": type(settings.photos)()})
    first, second = sites.features(loop)
    assert (first.fields["labelled"], second.fields["labelled"], second.fields["photos"]) == (
        5,
        0,
        5,
    )
    assert (second.fields["share Grass"], second.fields["share Background"]) == (0.75, 0.25)
    assert second.shape.coords[0] == pytest.approx((-39 - 1 / 60, 30 + 1 / 60))


def test_a_globe_table_skips_missing_rejected_and_lost_photos(loop, tmp_path, served):
    picture(tmp_path / "a.jpg", np.zeros((20, 30, 3), np.uint8))
    columns = (
        "landcoversLandCoverId,latitude,longitude,landcoversNorthPhotoUrl,landcoversEastPhotoUrl"
    )
    columns += ",landcoversDownwardPhotoUrl,landcoversUpwardPhotoUrl"
    url, table = f"{served}/a.jpg", tmp_path / "table.csv"
    table.write_text(
        f"{columns}\n7,1.5,2.5,{url},rejected,a.jpg,{url}\n8,0,0,null,{served}/lost.jpg,,\n"
    )
    assert add(loop, [table]).tiles == 2
    with loop.campaign.session() as session:
        found = {scene.name: scene.about["position"] for scene in session.scalars(select(Scene))}
    assert found == {"7_north": [2.5, 1.5], "7_down": [2.5, 1.5]}
    with pytest.raises(ImageryError, match=r"not fetched from 127\.0\.0\.1"):
        add(new_loop(tmp_path / "other", kind="photos"), [table])


def test_the_real_globe_table_is_read(real_data):
    table = real_data / "imagery" / "globe_observer" / "land_cover.csv"
    found = list(photos_at(table))
    assert len(found) == table.read_text().count("original.jpg") - sum(
        "://" in link
        for _, (_, link) in read_rows(table, {"id": ["pid"], "up": ["landcoversupwardphotourl"]})
    )
    assert (found[0].name, found[0].position) == ("900002_north", (-122.66, 42.18))


def test_without_the_extra_objects_are_left_to_the_model_and_that_is_said(monkeypatch, caplog):
    monkeypatch.setattr("ml_backend.objects.find_spec", lambda name: None)
    assert not can_find_objects("facebook/detr-resnet-50")
    assert "pip install -e '.[assist]'" in caplog.text


def test_a_pretrained_model_masks_out_the_objects_in_real_photos(real_data):
    folder = real_data / "imagery" / "stanford_background" / "val"
    finder = ObjectFinder("facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny")
    hits = marked = wanted = 0
    for path in sorted((folder / "image").iterdir())[::14]:
        found = finder.find(np.asarray(Image.open(path)))
        truth = np.asarray(Image.open(folder / "label" / f"{path.stem}.png")) == 7
        hits, marked, wanted = (
            hits + (found & truth).sum(),
            marked + found.sum(),
            wanted + truth.sum(),
        )
    assert (hits / marked > 0.8, hits / wanted > 0.5) == (True, True)
