import shutil

import pytest

from sync import intake
from sync.errors import SyncError
from tests.support.rasters import chips


def test_a_copy_of_imagery_that_is_in_takes_masks_and_adds_nothing(bench, tmp_path):
    b = bench(tiles=10)
    copies = [shutil.copytree(folder, tmp_path / folder.name) for folder in (b.before, b.after)]
    added = intake.add(b.loop, copies, gold=b.masks)
    assert (added.tiles, added.gold) == (0, 2)


def test_masks_alone_are_refused_where_two_scenes_had_their_name(bench, tmp_path):
    b = bench(tiles=2)
    assert intake.add(b.loop, [], labels=b.masks).labels == 2
    *others, masks = chips(tmp_path / "others", 2, seed=1)
    assert intake.add(b.loop, others).tiles == 2
    with pytest.raises(SyncError, match="Give the imagery again"):
        intake.add(b.loop, [], labels=masks)
