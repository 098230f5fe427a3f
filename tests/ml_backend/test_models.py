import numpy as np
import pytest
import torch

from imagery.masks import NODATA
from imagery.scene import Pixels, open_scene
from ml_backend import training, validation
from ml_backend.crops import Crops
from ml_backend.errors import ModelError
from ml_backend.mapping import map_scene
from ml_backend.model import SegmentationModel
from ml_backend.network import folded
from ml_backend.samples import Sample
from ml_backend.selection import mean_entropy
from tests.support.bench import Brightening
from tests.support.rasters import geotiff, pair


def samples(seed, count, side=64):
    rng = np.random.default_rng(seed)
    made = [pair(rng, side, index % 3) for index in range(count)]
    valid = np.ones((side, side), bool)
    return [Sample(Pixels(np.moveaxis([a, b], -1, 1), valid), m // 255) for a, b, m in made]


def train_for(steps, *arguments, **options):
    """On a clock that ticks once a step, so that a busy machine learns as much as an idle one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "monotonic", iter(range(steps + 1)).__next__)
        return training.train(*arguments, seconds=steps, seed=0, **options)


def f1(model):
    return validation.pooled_f1(validation.confusions(model, samples(2, 6, side=75)))


@pytest.fixture(scope="module")
def model():
    return train_for(40, samples(0, 12), samples(1, 6))


def test_training_learns_change_on_tiles_of_any_size(model):
    assert f1(model) > 0.85


def test_a_saved_model_predicts_the_same_and_gives_a_warm_start(model, tmp_path):
    model.save(tmp_path / "m")
    pixels = samples(3, 2)[1].pixels
    loaded = SegmentationModel.load(tmp_path / "m")
    np.testing.assert_allclose(loaded.probability(pixels), model.probability(pixels), atol=1e-6)
    assert f1(train_for(1, samples(0, 12), [], start=tmp_path / "m")) > 0.8


def test_folding_the_batch_norms_changes_no_prediction(model):
    images = torch.randn(1, 2, 3, 64, 64, device=model.device)
    quick = folded(model.network)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in quick.modules())
    torch.testing.assert_close(quick(images), model.network(images), atol=1e-2, rtol=1e-2)


def test_the_network_gives_nearly_the_same_in_bfloat16(model, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    assert f1(model) > 0.85


def test_imagery_of_another_kind_is_refused(model):
    pixels = Pixels(np.ones((2, 3, 32, 32), np.uint16), np.ones((32, 32), bool))
    with pytest.raises(ModelError, match=r"3-band 8-bit images, not 2 x 3-band 16-bit"):
        model.probability(pixels)


@pytest.mark.parametrize("content", [b"", b"\x80\x04 a pickle"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ModelError, match="not a Terraloop model"):
        SegmentationModel.load(tmp_path / "m")


def test_labels_without_change_are_refused():
    with pytest.raises(ModelError, match="No training label holds any change"):
        training.train(samples(0, 1), [], 1)


def test_crops_keep_image_and_mask_together_and_pad_with_nodata(rng):
    mixed = samples(0, 6, side=128) + samples(0, 3, side=40)
    images, masks = Crops(mixed, lambda p: p.bands.astype(np.float32), rng).batch(64)
    assert (masks == NODATA).any()
    for image, mask in zip(images, masks, strict=True):
        if (mask == 1).any() and (mask == 0).any():
            assert image[1, 0][mask == 1].min() > image[1, 0][mask == 0].max()


def counts(rng, hit_rate, tiles=30):
    hits = rng.binomial(100, hit_rate, tiles)
    return np.array([[[4000, 5], [100 - hit, hit]] for hit in hits])


def test_only_a_clear_loss_counts_as_worse(rng):
    best = counts(rng, 0.8)
    assert validation.is_worse(counts(rng, 0.7), best)
    assert not validation.is_worse(counts(rng, 0.9), best)
    assert not validation.is_worse(best, best)
    assert (
        np.mean([validation.is_worse(counts(rng, 0.8), counts(rng, 0.8)) for _ in range(60)]) < 0.15
    )


def test_entropy_runs_from_sure_to_clueless():
    assert mean_entropy(np.float32([[0, 1]])) == pytest.approx(0, abs=1e-4)
    assert mean_entropy(np.float32([[0.5, 0.5]])) == pytest.approx(1)


class BlindAtItsEdges(Brightening):
    def probability(self, pixels):
        return np.pad(super().probability(pixels)[3:-3, 3:-3], 3)


def test_a_scene_is_mapped_without_seams_and_keeps_its_gaps(tmp_path):
    before, after = np.full((2, 1100, 980), 10, np.uint8)
    after += 200
    after[:50] = 0
    paths = [geotiff(tmp_path / f"{n}.tif", x, nodata=0) for n, x in enumerate((before, after))]
    with open_scene(paths) as scene:
        mask = np.concatenate(list(map_scene(BlindAtItsEdges(70), scene)))
    assert mask.shape == (1100, 980)
    assert (mask[:50] == NODATA).all()
    assert (mask[50:-3, 3:-3] == 1).all()
