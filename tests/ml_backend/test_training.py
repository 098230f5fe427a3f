from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch

from imagery.ahead import ahead
from imagery.masks import NODATA
from imagery.scene import Pixels
from ml_backend import training
from ml_backend.calibration import tuned_boundary
from ml_backend.crops import Crops
from ml_backend.errors import ModelError
from ml_backend.objective import loss_on
from ml_backend.optimiser import _orthogonal
from ml_backend.samples import Sample, digest
from ml_backend.scaling import fitting_shrink
from tests.support.lessons import f1, land_cover, samples, trained


def test_training_learns_change_on_tiles_of_any_size(model):
    assert f1(model) > 0.85


def test_two_cores_share_a_batch_and_learn_as_well():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert f1(trained(40, samples(0, 12))) > 0.85
        assert list(ahead(torch.get_num_threads() for _ in "a")) == [2], "a later thread has both"
    finally:
        torch.set_num_threads(threads)


def test_it_learns_several_classes_from_one_date_of_five_bands():
    model = trained(50, land_cover(0, 12), classes=3)
    assert f1(model, land_cover(1, 4)) > 0.85


def test_a_model_records_its_data_settings_scores_and_curve(model):
    record = model.record
    assert (record.recipe.steps, record.training_tiles, record.validation_tiles) == (40, 12, 6)
    assert record.data == digest(samples(0, 12)) != digest(samples(1, 12))
    assert record.scores.f1 == f1(model, samples(1, 6))
    assert (record.curve[-1].step, record.curve[-1].f1 > 0.8) == (40, True)


def test_a_time_budget_follows_the_clock(monkeypatch):
    monkeypatch.setattr(training, "monotonic", count().__next__)
    shares = []
    trained(0, samples(0, 3), seconds=5, progress=shares.append)
    assert shares == [0.2, 0.4, 0.6, 0.8, 1]


def test_a_warm_start_keeps_what_was_learned_if_the_network_is_the_same(model, tmp_path):
    model.save(tmp_path / "m")
    assert f1(trained(1, samples(0, 12), start=tmp_path / "m")) > 0.8
    other = trained(1, land_cover(0, 2), start=tmp_path / "m", classes=3)
    assert other.layout.bands == 5


def test_validation_leaves_out_what_the_model_or_its_start_has_learned(model, tmp_path):
    model.save(start := tmp_path / "m")
    validation = samples(0, 4) + samples(1, 6) + samples(2, 2)
    assert trained(1, samples(2, 3), validation, start=start).record.validation_tiles == 6


def test_a_threshold_that_suits_only_the_tile_that_chose_it_is_not_counted():
    def tile(logit_of_objects, logit_of_ground, pixels):
        logits = np.repeat([logit_of_objects, logit_of_ground], pixels)[None]
        return logits, np.repeat(np.uint8([1, 0]), pixels)

    assert tuned_boundary([tile(-1, -9, 50)] * 3, trust=1) == (-1, 0)
    boundary, optimism = tuned_boundary([tile(-1, -9, 50), tile(9, -9, 50)], trust=1)
    assert (boundary, optimism) == (-1, pytest.approx(1 / 3, abs=0.01))


class Killed(BaseException):
    pass


def test_a_killed_training_carries_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "FEWEST_STEPS_A_POINT", 10)

    def kill(done):
        if done > 0.8:
            raise Killed

    with pytest.raises(Killed):
        trained(40, samples(0, 12), checkpoint=tmp_path / "c", progress=kill)
    shares = []
    model = trained(40, samples(0, 12), checkpoint=tmp_path / "c", progress=shares.append)
    assert len(shares) == 10
    assert [point.step for point in model.record.curve] == [10, 20, 30, 40]
    assert model.record.curve[-1].loss < model.record.curve[0].loss
    assert f1(model) > 0.85

    trained(40, samples(0, 15), checkpoint=tmp_path / "c", progress=shares.append)
    assert len(shares) == 10 + 20, "new labels get half of the budget"
    trained(3, samples(0, 15), checkpoint=tmp_path / "c", progress=shares.append)
    assert len(shares) == 30 + 3, "another recipe starts afresh"
    (tmp_path / "c").write_text("damaged")
    trained(3, samples(0, 15), checkpoint=tmp_path / "c", progress=shares.append)
    assert len(shares) == 33 + 3


def test_nodata_and_labels_of_no_weight_teach_nothing(model):
    good, other = samples(0, 3)[1:]

    def loss(second):
        return loss_on(model, [good, second], np.random.default_rng(0)).item()

    wrong = replace(other, mask=1 - other.mask)
    assert loss(wrong) > loss(replace(wrong, weight=0.2)) > loss(other)
    assert loss(replace(wrong, weight=0)) == pytest.approx(loss(replace(other, weight=0)))
    assert loss(replace(other, mask=np.full_like(other.mask, NODATA))) < 1.5 * loss(other)


def test_gaps_that_hold_nan_do_not_spoil_training():
    gappy = []
    for sample in samples(0, 6):
        bands, valid = sample.pixels.bands.astype(np.float32), sample.pixels.valid.copy()
        bands[..., :8], valid[:, :8] = np.nan, False
        gappy.append(Sample.of(Pixels(bands, valid), sample.mask))
    (prediction,) = trained(3, gappy, gappy).predict([gappy[1].pixels])
    np.testing.assert_allclose(prediction.probability.sum(axis=0), 1, atol=1e-5)
    assert (prediction.probability[0, :, :8] == 1).all()
    assert (prediction.mask[:, :8] == NODATA).all()


def test_large_objects_are_learned_at_half_resolution_and_drawn_at_full():
    def enlarged(sample):
        bands, mask = (x.repeat(2, -1).repeat(2, -2) for x in (sample.pixels.bands, sample.mask))
        return Sample(Pixels(bands[..., 1:, :], np.ones((127, 128), bool)), mask[1:])

    assert fitting_shrink(samples(0, 12)) == 1
    model = trained(40, list(map(enlarged, samples(0, 12))))
    assert model.description.scaling.shrink == 2
    assert f1(model, list(map(enlarged, samples(1, 6)))) > 0.85


def test_labels_without_change_or_of_mixed_imagery_are_refused():
    with pytest.raises(ModelError, match="No training label holds any change"):
        trained(1, samples(0, 1))
    with pytest.raises(ModelError, match="The imagery mixes"):
        trained(1, samples(0, 2), land_cover(0, 1))


def test_crops_keep_image_and_mask_together_and_pad_with_nodata(rng):
    crops = Crops(samples(0, 6, side=128) + samples(0, 3, side=40), 96, rng).draw(64)
    assert any((crop.mask == NODATA).any() for crop in crops)
    for crop in crops:
        np.testing.assert_array_equal(crop.pixels.bands[1, 0] == 225, crop.mask == 1)
        np.testing.assert_array_equal(crop.pixels.valid, crop.mask != NODATA)


@pytest.mark.parametrize("shape", [(16, 96), (96, 16)])
def test_an_update_is_made_nearly_orthogonal(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(_orthogonal(torch.randn(shape) * torch.linspace(1, 9, shape[1])))
    assert 0.6 < values.min() <= values.max() < 1.3
