import numpy as np
import pytest
import rasterio

from imagery.masks import read_mask
from imagery.matching import match
from ml_backend.datasets import Dataset
from sync import intake
from sync.errors import SyncError
from sync.export import export
from tests.support.bench import new_loop
from tests.support.rasters import geotiff

PEOPLE = dict.fromkeys(["ann", "bo"])


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_the_export_holds_work_and_validation_with_provenance_and_no_gold(bench, tmp_path):
    campaign = bench(tiles=20, people=PEOPLE, gold=True, validation=0.1, quality={"overlap": 2})
    campaign.work(PEOPLE)
    manifest = export(campaign.loop, tmp_path / "out")
    assert [len(Dataset.open(tmp_path / "out", "val").read(s)) for s in ("train", "val")] == [14, 2]
    for name, tile in manifest.tiles.items():
        label = read_mask(tmp_path / "out" / tile.files[-1])
        np.testing.assert_array_equal(label, read_mask(campaign.masks / f"{name}.png"))
        assert tile.annotators == [campaign.person(person).id for person in PEOPLE]
        assert 0.5 < tile.confidence <= 1


@pytest.mark.storage
def test_exporting_again_writes_only_what_changed_and_removes_what_is_gone(bench, tmp_path):
    campaign = bench(tiles=6, people=["ann"], quality={"overlap": 1})
    tasks = campaign.queue("ann")
    submissions = [campaign.draw(task, "ann", campaign.truth(task)) for task in tasks]
    campaign.sync()
    out = tmp_path / "out"
    export(campaign.loop, out)
    (out / "train" / "A" / "notes.txt").write_text("mine")
    first = files(out)
    export(campaign.loop, out)
    assert files(out) == first

    campaign.channel.delete(tasks[0], submissions[0])
    campaign.draw(tasks[1], "ann", 1 - campaign.truth(tasks[1]), editing=submissions[1])
    campaign.sync()
    export(campaign.loop, out)
    second = files(out)
    assert len(first) - len(second) == 3
    assert sum(first[path] != stamp for path, stamp in second.items()) == 3 + 1


def test_georeferenced_tiles_keep_their_bands_their_place_and_their_gaps(tmp_path, rng):
    bands = rng.integers(1, 9000, (2, 5, 128, 128), np.uint16)
    bands[0, :, :70, :70] = 0
    sources = [
        geotiff(tmp_path / f"{n}.tif", x, nodata=0) for n, x in zip("ab", bands, strict=True)
    ]
    mask = geotiff(tmp_path / "m.tif", np.ones((128, 128), np.uint8))
    loop = new_loop(tmp_path / "campaign")
    intake.add(loop, sources, labels=mask, tile_size=64)
    export(loop, tmp_path / "out")

    last = match(Dataset.open(tmp_path / "out").folders["train"])[-1]
    for path in last.paths:
        with rasterio.open(path) as file:
            assert (file.crs, file.bounds.left, file.bounds.top) == (
                "EPSG:32633",
                500_640,
                4_999_360,
            )
    sample = Dataset.open(tmp_path / "out").read("train")[-1]
    np.testing.assert_array_equal(sample.pixels.bands, bands[..., 64:, 64:])
    assert (sample.mask == 1).sum() == 64 * 64 - 6 * 6


def test_someone_elses_folder_is_refused(bench, tmp_path):
    campaign = bench(tiles=2)
    before = files(tmp_path / "imagery")
    with pytest.raises(SyncError, match="did not export"):
        export(campaign.loop, tmp_path / "imagery")
    assert files(tmp_path / "imagery") == before
