import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

from imagery.masks import NODATA
from imagery.scene import Pixels, open_scene
from ml_backend.calibration import Calibration, calibrate
from ml_backend.errors import ModelError
from ml_backend.mapping import map_scene
from ml_backend.model import SegmentationModel
from ml_backend.prediction import Prediction
from ml_backend.recipe import Recipe
from ml_backend.samples import Sample
from ml_backend.validation import Trial
from tests.support.bench import Brightening
from tests.support.lessons import f1, land_cover, samples, trained
from tests.support.rasters import geotiff


def test_tiles_of_mixed_sizes_are_predicted_in_order_as_each_would_be_alone(model):
    tiles = [s.pixels for side in (64, 40, 64) for s in samples(side, 3, side)]
    for tile, together in zip(tiles, model.predict(iter(tiles)), strict=True):
        (alone,) = model.predict([tile])
        np.testing.assert_allclose(together.probability, alone.probability, atol=0.05)


def test_the_network_gives_nearly_the_same_in_bfloat16(model, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    assert f1(model) > 0.85


def test_imagery_of_another_kind_is_refused(model):
    pixels = Pixels(np.ones((2, 3, 32, 32), np.uint16), np.ones((32, 32), bool))
    with pytest.raises(ModelError, match=r"3-band 8-bit images, not 2 x 3-band 16-bit"):
        list(model.predict([pixels]))


@pytest.mark.parametrize("content", [b"", b"\x80\x04 a pickle"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ModelError, match="not a Terraloop model"):
        SegmentationModel.load(tmp_path / "m")


def test_a_file_with_broken_weights_or_a_false_description_is_refused(model, tmp_path):
    broken = replace(model, network=copy.deepcopy(model.network))
    broken.network.head.bias.data[0] = float("nan")
    broken.save(tmp_path / "m")
    with pytest.raises(ModelError, match="not numbers"):
        SegmentationModel.load(tmp_path / "m")
    model.recorded(recipe=Recipe(network="unet", encoder="regnety_2560")).save(tmp_path / "m")
    with pytest.raises(ModelError, match="not a Terraloop model"):
        SegmentationModel.load(tmp_path / "m")


def test_the_threshold_decides_against_the_background_and_the_likeliest_class_wins():
    chances = np.float32([[0.6, 0.4, 0.2, 1], [0.3, 0.25, 0.5, 0], [0.1, 0.35, 0.3, 0]])[:, None]
    valid = np.array([[True, True, True, False]])
    assert Prediction(chances, valid).mask.tolist() == [[0, 0, 1, NODATA]]
    assert Prediction(chances, valid, threshold=0.3).mask.tolist() == [[1, 2, 1, NODATA]]


def test_calibration_undoes_overconfidence_and_moves_the_threshold(rng):
    """Brightening's logit is (after - before - level) / 12. The truth's is half that, less 1."""
    tiles = []
    for _ in range(40):
        logits = rng.normal(0, 4, (64, 64))
        bands = np.stack([0 * logits, 12 * logits])[:, None]
        mask = rng.random(logits.shape) < expit(logits / 2 - 1)
        tiles.append(Sample(Pixels(bands, np.ones(mask.shape, bool)), mask.astype(np.uint8)))
    fitted, _ = calibrate(Brightening(0), tiles)
    assert (fitted.scale, fitted.shift) == pytest.approx((0.5, -1), abs=0.03)
    assert 0.3 < fitted.threshold < 0.4  # The best is half of the F1 that it gives.
    assert calibrate(Brightening(0), tiles[:2]) == (Calibration(), 0)


def trial(rng, hit_rate, tiles=30):
    hits = rng.binomial(100, hit_rate, tiles)
    return Trial([], [], np.array([[[4000, 5], [100 - hit, hit]] for hit in hits]))


def test_only_a_clear_loss_has_its_whole_interval_below_zero(rng):
    best = trial(rng, 0.8)
    loss = trial(rng, 0.7).less(best)
    assert loss.low < loss.f1 < loss.high < 0
    assert trial(rng, 0.9).less(best).low > 0
    assert best.less(best).high == 0
    assert np.mean([trial(rng, 0.8).less(trial(rng, 0.8)).high < 0 for _ in range(60)]) < 0.15


def test_prelabels_save_the_drawing_of_what_they_get_right():
    tiles = samples(0, 9)
    assert Trial.of(Brightening(70), tiles).saving == 1
    assert Trial.of(Brightening(250), tiles).saving == 0
    assert Trial.of(Brightening(-50), tiles).saving == 0, "painting everything saves nothing"


class BlindAtItsEdges(Brightening):
    def predict(self, tiles):
        for seen in super().predict(tiles):
            change = np.pad(seen.probability[1, 3:-3, 3:-3], 3)
            yield replace(seen, probability=np.stack([1 - change, change]))


def test_a_scene_is_mapped_without_seams_and_keeps_its_gaps(tmp_path):
    before, after = np.full((2, 1100, 980), 10, np.uint8)
    after += 200
    after[:50] = 0
    paths = [geotiff(tmp_path / f"{n}.tif", x, nodata=0) for n, x in enumerate((before, after))]
    with open_scene(paths) as scene:
        mask, confidence = np.hstack(strips := list(map_scene(BlindAtItsEdges(70), scene)))
        resumed = list(map_scene(BlindAtItsEdges(70), scene, first=1))
    np.testing.assert_array_equal(np.hstack(resumed), np.hstack(strips[1:]))
    assert mask.shape == (1100, 980)
    assert not confidence[:50].any()
    assert confidence[50:-3, 3:-3].min() > 80
    assert (mask[50:-3, 3:-3] == 1).all()


def test_a_large_image_read_in_parts_is_drawn_as_if_whole(monkeypatch):
    model = trained(30, land_cover(0, 8), classes=3)
    (tile,) = land_cover(1, 1, side=400)
    (whole,) = model.predict([tile.pixels])
    monkeypatch.setattr("ml_backend.model.LARGEST_WINDOW", 256)
    (parts,) = model.predict([tile.pixels])
    assert whole.mask.any()
    assert np.abs(whole.probability - parts.probability).max() > 0
    assert (whole.mask == parts.mask).mean() > 0.995
