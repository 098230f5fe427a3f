import numpy as np
import pytest
import rasterio
from pycocotools.coco import COCO
from sqlalchemy import select

from campaign.schema import Entry, Label, Tile
from imagery.map_outputs import Output
from imagery.masks import read_mask
from sync import area, intake
from sync.errors import SyncError
from sync.export import export
from sync.maps import campaign_maps, scenes_named
from sync.refit import refit
from sync.retrain import retrain
from terraloop.simulation.plans import changed
from tests.support.bench import Brightening
from tests.support.rasters import chips, geotiff, pair, picture

HECTARES = 0.01 / 0.9996**2  # Of one pixel.


@pytest.fixture
def town(bench, tmp_path, rng):
    """The model sees bright squares, and misses the dark one that people labelled."""
    before, after, truth = pair(rng, 512, objects=40)
    after[:30, :30], truth[:30, :30] = 1, 255
    files = [
        geotiff(tmp_path / f"{n}.tif", np.moveaxis(x, -1, 0)) for n, x in enumerate([before, after])
    ]
    campaign = bench(files=[*files, None], people=["ann", "bo"])
    given = np.full_like(truth, 128)
    given[:100, :200] = truth[:100, :200]
    intake.add(campaign.loop, files, labels=geotiff(tmp_path / "given.tif", given))
    campaign.whole_truth, campaign.files = truth, files
    return campaign


def saved(campaign, path):
    with campaign.session() as session:
        Output(path).save(campaign_maps(campaign.loop, session, scenes_named(session)))
    with rasterio.open(path) as file:
        return file.read()


def test_the_map_has_peoples_labels_where_they_exist_and_records_which(town, tmp_path):
    classes, confidence, source = saved(town, tmp_path / "map.tif")
    assert (source[:100, :200] == 4).all()
    assert np.count_nonzero(source) == np.count_nonzero(confidence) == 100 * 200
    retrain(town.loop, force=True)
    classes, confidence, source = saved(town, tmp_path / "map.tif")
    np.testing.assert_array_equal(classes, town.whole_truth)
    assert np.bincount(source.ravel()).tolist() == [0, 512**2 - 20_000, 0, 0, 20_000]


def test_a_scene_is_mapped_again_only_once_its_model_or_labels_change(town, tmp_path, monkeypatch):
    retrain(town.loop, force=True)
    first = saved(town, tmp_path / "first.tif")
    with monkeypatch.context() as patch:
        patch.delattr(Brightening, "predict")
        np.testing.assert_array_equal(saved(town, tmp_path / "second.tif"), first)
    intake.add(town.loop, town.files, labels=geotiff(tmp_path / "none.tif", 0 * town.whole_truth))
    assert not saved(town, tmp_path / "third.tif")[0].any()


def label_points(town):
    question = town.loop.kind.question("area")
    town.sync()
    while tasks := [(p, task) for p in ("ann", "bo") for task in town.queue(p, "area")]:
        for person, task in tasks:
            (tile,) = town.all(Tile, Tile.id == town.entry(task).tile_id)
            is_changed = town.whole_truth[tile.top + tile.height // 2, tile.left + tile.width // 2]
            assert not task.offer.prelabel
            town.channel.submit(task, person, question.to_result(np.uint8(is_changed > 0)))
        town.sync()


def test_a_blind_sample_corrects_a_wrong_map_even_after_the_campaign_has_ended(town):
    town.loop.kind.learner.level = 150  # So that it misses much.
    retrain(town.loop, force=True)
    town.draw(town.queue("ann")[0], "ann", np.zeros((128, 128), np.uint8))
    town.loop.campaign.settings = changed(town.loop.settings, stopping={"labels": 1})
    area.draw(town.loop, 120)
    assert (area.report(town.loop).waiting, area.report(town.loop).estimate) == (120, None)
    label_points(town)
    found = area.report(town.loop)
    change, truth = found.estimate.classes[1], HECTARES * np.count_nonzero(town.whole_truth)
    assert (found.labelled, found.waiting, found.unit) == (120, 0, "hectares")
    assert change.mapped < change.area.low < truth < change.area.high
    assert sum(each.area.value for each in found.estimate.classes) == pytest.approx(
        HECTARES * 512**2, 1e-5
    )
    assert change.mapped == pytest.approx(HECTARES * read_mask(found.maps / "0.tif").sum(), 1e-5)
    retrain(town.loop, force=True)
    assert {sample.mask.shape for sample in town.lessons[-1].training} == {(128, 128)}


@pytest.mark.storage
def test_a_new_sample_takes_the_place_of_the_last(town):
    retrain(town.loop, force=True)
    area.draw(town.loop, 40)
    town.sync()
    no_change = town.loop.kind.question("area").to_result(np.uint8(0))
    town.channel.submit(town.queue("ann", "area")[0], "ann", no_change)
    town.sync()
    area.draw(town.loop, 20)
    refit(town.loop, force=True)
    label_points(town)
    assert (area.report(town.loop).sample, area.report(town.loop).labelled) == (2, 20)
    assert (
        len(town.all(Label, Label.entry_id.in_(select(Entry.id).filter_by(question="area")))) == 21
    )


def test_ground_is_not_counted_twice_nor_mapped_without_a_model(town):
    with pytest.raises(SyncError, match="no model"):
        area.draw(town.loop, 20)
    retrain(town.loop, force=True)
    intake.add(town.loop, town.files[::-1])
    with pytest.raises(SyncError, match="counted twice"):
        area.draw(town.loop, 20)
    area.draw(town.loop, 20, ["1"])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_coco_gives_the_labels_back_with_holes_and_unlabelled_ground(bench, tmp_path):
    files = chips(tmp_path, 6)
    ring = np.zeros((64, 64), np.uint8)
    ring[:30, :30], ring[10:20, 10:20], ring[50:] = 255, 0, 128
    campaign = bench(files=files)
    intake.add(campaign.loop, files[:2], labels=files[2])
    export(campaign.loop, out := tmp_path / "out", coco=True)
    picture(files[2] / "chip0.png", ring)
    intake.add(campaign.loop, files[:2], labels=files[2])
    export(campaign.loop, out)
    coco = COCO(out / "instances_train.json")
    assert [category["name"] for category in coco.cats.values()] == ["Changed"]
    assert len(coco.imgs) == 6
    for number, image in coco.imgs.items():
        drawn = np.zeros((64, 64), np.uint8)
        for each in coco.imgToAnns[number]:
            drawn[coco.annToMask(each) > 0] = 255 if each["iscrowd"] else 1
        np.testing.assert_array_equal(drawn, read_mask(files[2] / (out / image["file_name"]).name))
