import numpy as np
import pytest
from scipy import ndimage

from benchmarks.registration import errors, real_pairs
from imagery.masks import read_mask
from imagery.matching import match
from imagery.preparation import Baseline, prepare
from imagery.render import fit_stretches, render
from imagery.signatures import Signature
from ml_backend.selection.clusters import Clusters
from quality_plugins.accuracy import Accuracy, confusion
from tests.support.rasters import geotiff, ground


def pair_of(tmp_path, before, after):
    return prepare(
        match([geotiff(tmp_path / "a.tif", before), geotiff(tmp_path / "b.tif", after)])[0]
    )


@pytest.mark.parametrize("shift", [(7.3, -4.6), (-10, 0), (0.1, 0.8)])
def test_a_shift_is_reported_and_undone_though_the_contrast_is_reversed(tmp_path, rng, shift):
    before = ground(rng, 300)
    after = 9000 - ndimage.shift(before, (0, *shift[::-1]), mode="nearest")
    with pair_of(tmp_path, before, after) as each:
        pixels = each.scene.read()
    assert (each.shift.right, each.shift.down) == pytest.approx(shift, abs=0.1)
    assert not pixels.valid.all()
    assert np.abs(9000.0 - pixels.bands[1] - before)[:, pixels.valid].mean() < 15


@pytest.mark.parametrize("is_related", [True, False])
def test_a_pair_that_is_aligned_or_has_nothing_in_common_is_left_alone(tmp_path, rng, is_related):
    before = ground(rng, 300)
    after = before // 2 if is_related else ground(rng, 300)
    with pair_of(tmp_path, before, after) as each:
        np.testing.assert_array_equal(each.scene.read().bands[1], after)
    assert (each.shift is not None) == is_related


def test_known_shifts_of_real_pairs_are_recovered(real_data, rng):
    for name, pixels, windows in real_pairs(real_data / "imagery"):
        assert errors(pixels, windows, 1, rng)[1].max() < 0.25, name


def test_balancing_hides_the_light_and_keeps_the_change(tmp_path, rng):
    before = ground(rng, 512)
    after = (before * [[[0.5]], [[0.7]], [[1.3]]] + rng.normal(900, 9, before.shape)).astype(
        "uint16"
    )
    after[0, :200, :200] += 700
    with pair_of(tmp_path, before, after) as each:
        pixels, baseline = each.scene.read(), Baseline.of(each.scene.sample())
        shown = [render(pixels, *dated) for dated in enumerate(fit_stretches(each.scene, baseline))]
        signatures = [
            Signature.of(each.scene.read(w), baseline.alteration) for w in each.scene.tiles(100)
        ]
    flip = np.abs(np.subtract(*shown, dtype=int))[..., 0]
    assert (flip[210:].mean() < 4, flip[:200, :200].mean() > 40) == (True, True)
    found = baseline.alteration.confidence(pixels) > 0.5
    assert (found[:200, :200].all(), found[203:].any()) == (True, False)
    clusters = Clusters.of([s.histograms for s in signatures], [s.score for s in signatures])
    assert np.flatnonzero(clusters.numbers == 0).tolist() == [0, 1, 5, 6]


@pytest.mark.parametrize("noise", [0, 30])
def test_a_pair_without_change_is_found_to_have_none(tmp_path, rng, noise):
    before = ground(rng, 200)
    with pair_of(
        tmp_path, before, (before + rng.normal(0, noise, before.shape)).astype("u2")
    ) as each:
        confidence = Baseline.of(each.scene.sample()).alteration.confidence(each.scene.read())
    assert (confidence > 0.5).mean() < 0.001


def test_change_in_taizhou_is_found_without_training(real_data):
    before, after, truth = (
        real_data / f"imagery/landsat_taizhou/{n}/taizhou.tif" for n in ("A", "B", "label")
    )
    with prepare(match([before, after])[0]) as each:
        confidence = Baseline.of(each.scene.sample()).alteration.confidence(each.scene.read())
    assert not each.shift.corrected
    assert Accuracy.of(confusion(confidence > 0.5, read_mask(truth))).f1 >= 0.95
