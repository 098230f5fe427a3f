import shutil
from collections import Counter

import numpy as np
import pytest
from sqlalchemy import select

from campaign.folder import Campaign
from campaign.schema import Entry, Tile
from campaign.states import Role
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.masks import NODATA
from sync import holdout
from sync.intake import add
from sync.loop import Loop
from sync.tiles import read_tiles, window_of
from tests.support.bench import new_loop
from tests.support.rasters import chips, geotiff, ground, origin, picture


@pytest.fixture
def loop(tmp_path):
    return new_loop(tmp_path / "campaign", imagery={"tile_size": 64})


def names(loop, *where):
    with loop.campaign.session() as session:
        return session.scalars(select(Tile.name).join(Entry).where(*where)).all()


def scene(folder, rng, name="town", side=640, **place):
    bands = rng.integers(1, 4000, (2, 4, side, side), np.uint16)
    return [
        geotiff(folder / d / f"{name}.tif", x, **place) for d, x in zip("AB", bands, strict=True)
    ]


def test_gold_is_a_fifth_of_the_pool_and_mostly_holds_change(loop, tmp_path):
    before, after, masks = chips(tmp_path, 60)
    assert add(loop, [before, after], gold=masks).gold == 12
    with loop.campaign.session() as session:
        gold = holdout.labelled(session, loop.kind.learned, Role.GOLD)
        assert sum(entry.label.value.any() for entry in gold) == 8
        assert holdout.trainable(session, loop.kind.learned) == []


def test_trusted_labels_are_trained_on_but_gold_and_validation_are_not(loop, tmp_path):
    before, after, masks = chips(tmp_path, 40)
    added = add(loop, [before, after], gold=masks, labels=masks)
    assert (added.gold, added.validation, added.labels) == (8, 4, 32)
    with loop.campaign.session() as session:
        assert len(holdout.trainable(session, loop.kind.learned)) == 28


def test_validation_takes_whole_scenes_where_the_names_tell_them(loop, tmp_path):
    before, after, _ = chips(tmp_path, 80, lambda index: f"s{index // 4}_0_{index % 4}")
    add(loop, [before, after])
    scenes = Counter(name.split("_")[0] for name in names(loop, Entry.role == Role.VALIDATION))
    assert list(scenes.values()) == [4, 4]


def test_validation_takes_blocks_of_a_large_scene(loop, tmp_path, rng):
    add(loop, scene(tmp_path, rng))
    places = [name.split("_")[1:] for name in names(loop, Entry.role == Role.VALIDATION)]
    blocks = Counter((int(top) // 128, int(left) // 128) for top, left in places)
    assert set(blocks.values()) == {4}


def test_ground_that_is_held_out_is_not_trained_on_through_another_pair(loop, tmp_path, rng):
    mask = geotiff(tmp_path / "mask.tif", np.ones((640, 640), np.uint8))
    add(loop, scene(tmp_path, rng), gold=mask)
    add(loop, scene(tmp_path, rng, "later"), labels=mask)
    held_out = {name.split("_", 1)[1] for name in names(loop, Entry.role != Role.WORK)}
    with loop.campaign.session() as session:
        trained = [entry.tile.name for entry in holdout.trainable(session, loop.kind.learned)]
    assert len(trained) == 100 - len(held_out)
    assert held_out.isdisjoint(name.split("_", 1)[1] for name in trained)


def test_georeferenced_chips_that_only_touch_are_all_trained_on(loop, tmp_path, rng):
    for index in range(30):
        place = origin(x=300_000 + 640 * (index % 6), y=5_000_000 - 640 * (index // 6))
        scene(tmp_path, rng, f"chip{index}", side=64, transform=place)
        geotiff(tmp_path / "label" / f"chip{index}.tif", np.ones((64, 64), np.uint8), place)
    added = add(loop, [tmp_path / "A", tmp_path / "B"], tmp_path / "label", tmp_path / "label")
    with loop.campaign.session() as session:
        trained = holdout.trainable(session, loop.kind.learned)
    assert (added.gold, added.validation, len(trained)) == (6, 3, 21)


def test_a_mask_whose_coding_differs_between_tiles_is_refused(loop, tmp_path, rng):
    values = np.zeros((128, 128), np.uint8)
    values[:9, :9], values[-9:, -9:] = 1, 255
    with pytest.raises(ImageryError, match="values 0, 1, 255"):
        add(loop, scene(tmp_path, rng, side=128), gold=geotiff(tmp_path / "m.tif", values))


@pytest.mark.parametrize(("side", "tiles"), [(340, 25), (520, 16), (1024, 16)])
def test_a_lone_small_scene_is_cut_finely_enough_to_have_gold(tmp_path, rng, side, tiles):
    mask = geotiff(tmp_path / "mask.tif", np.ones((side, side), np.uint8))
    added = add(new_loop(tmp_path / "campaign"), scene(tmp_path, rng, side=side), gold=mask)
    assert (added.tiles, added.gold) == (tiles, tiles // 5)


def test_adding_again_adds_no_tiles_but_takes_new_gold(loop, tmp_path):
    before, after, masks = chips(tmp_path, 10)
    add(loop, [before, after])
    again = add(loop, [before, after / ".." / "B"], gold=masks)
    assert (again.tiles, again.gold, len(names(loop))) == (0, 2, 10)


def test_other_files_of_the_same_name_get_their_own_tiles(loop, tmp_path):
    add(loop, chips(tmp_path / "2020", 1)[:2])
    add(loop, chips(tmp_path / "2024", 1, "CHIP{}".format)[:2])
    assert sorted(names(loop)) == ["CHIP0-2", "chip0"]


def test_tiles_without_data_are_left_out_and_gaps_are_never_scored(loop, tmp_path, rng):
    before, _ = scene(tmp_path, rng, side=128)
    _, after = scene(tmp_path, rng, "east", side=128, transform=origin(x=500_960))
    mask = geotiff(tmp_path / "mask.tif", np.ones((128, 128), np.uint8))
    assert add(loop, [before, after], labels=mask).tiles == 2
    with loop.campaign.session() as session:
        label = holdout.trainable(session, loop.kind.learned)[0].label.value
    assert (label[:, :32] == NODATA).all()
    assert (label[:, 32:] == 1).all()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda d: (d / "B/chip7.png").write_text("no"), "damaged"),
        (lambda d: picture(d / "label/chip7.png", np.zeros((9, 9), np.uint8)), "9 x 9"),
        (lambda d: picture(d / "label/chip7.png", np.full((64, 64), 7, np.uint8)), "values 7"),
    ],
)
def test_one_bad_file_leaves_the_campaign_as_it_was(loop, tmp_path, spoil, cause):
    before, after, masks = chips(tmp_path, 10)
    spoil(tmp_path)
    with pytest.raises(ImageryError, match=rf"chip7\.png.*{cause}"):
        add(loop, [before, after], gold=masks)
    assert names(loop) == []


def test_imagery_that_the_model_could_not_read_is_refused(loop, tmp_path, rng):
    add(loop, chips(tmp_path / "chips", 2)[:2])
    with pytest.raises(ImageryError, match="4-band 16-bit images, but the rest are 2 x 3-band"):
        add(loop, scene(tmp_path, rng, side=64))


def test_a_campaign_can_move_with_the_imagery_inside_it(loop, tmp_path):
    add(loop, chips(loop.campaign.folder / "imagery", 2)[:2])
    moved = Campaign(loop.campaign.folder.rename(tmp_path / "moved"))
    with moved.session() as session:
        assert len(list(read_tiles(Loop.of(moved), session.scalars(select(Entry)), []))) == 2


def test_real_rasters_of_every_format_are_added_or_refused_with_a_cause(real_data, tmp_path):
    refused = []
    for path in sorted((real_data / "imagery" / "geotiff_formats").glob("*/*.tif")):
        try:
            add(
                new_loop(tmp_path / path.stem),
                [path, shutil.copy(path, tmp_path / path.name)],
                tile_size=1024,
            )
        except ImageryError as error:
            assert "no pixel with data" in str(error)  # noqa: PT017
            refused.append(path.stem)
    assert refused == ["all-nodata", "inverted_lat"]


@pytest.mark.parametrize("drawn_on", ["before", "after"])
def test_a_mask_lands_on_its_objects_whichever_date_it_was_drawn_on(loop, tmp_path, rng, drawn_on):
    before, truth = ground(rng, 256), np.zeros((256, 256), np.uint8)
    for top, left in rng.integers(20, 210, (8, 2)):
        truth[top : top + 20, left : left + 20] = 1
    after, moved = (
        np.roll(x, (5, -3), (-2, -1)) for x in (before + 2000 * truth.astype("u2"), truth)
    )
    files = [geotiff(tmp_path / "a.tif", before), geotiff(tmp_path / "b.tif", after)]
    add(loop, files, labels=geotiff(tmp_path / "m.tif", moved if drawn_on == "after" else truth))
    with loop.campaign.session() as session:
        for entry in session.scalars(select(Entry)):
            expected = truth[window_of(entry.tile).within(Window(0, 0, 256, 256))]
            np.testing.assert_array_equal(entry.label.value == 1, expected)
