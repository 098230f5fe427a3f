"""What every network must do."""

import numpy as np
import pytest
import timm
import torch

from imagery.scene import Layout
from ml_backend.device import fast_precision
from ml_backend.errors import ModelError
from ml_backend.model import SegmentationModel
from ml_backend.networks import build
from ml_backend.networks.mobilenet import mobilenet
from ml_backend.networks.parts import folded
from ml_backend.pretrained import encoder_weights
from ml_backend.recipe import ENCODER, NETWORKS, Recipe
from ml_backend.segmentation import Segmentation
from tests.support.lessons import land_cover, trained


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(("dates", "bands"), [(1, 2), (2, 4)])
def test_it_trains_saves_and_predicts_on_any_dates_bands_and_size(network, dates, bands, tmp_path):
    model = trained(1, land_cover(0, 2, dates, bands), network=network, classes=3)
    model.save(tmp_path / "m")
    tiles = [tile.pixels for tile in land_cover(1, 2, dates, bands, side=45)]
    loaded = SegmentationModel.load(tmp_path / "m")
    for ours, theirs in zip(model.predict(tiles), loaded.predict(tiles), strict=True):
        assert ours.probability.shape == (3, 45, 45)
        np.testing.assert_allclose(ours.probability, theirs.probability, atol=1e-5)


@pytest.mark.parametrize(
    ("network", "encoder"), [*((n, "mobilenetv2_100") for n in NETWORKS), ("unet", "resnet18")]
)
def test_folding_the_batch_norms_changes_no_prediction(network, encoder):
    torch.manual_seed(0)
    built = build(Recipe(network=network, encoder=encoder), Layout(2, 4, "8-bit"))
    images = torch.randn(2, 2, 4, 64, 64)
    with torch.no_grad():
        built(images)  # So that the norms have statistics to fold.
        torch.testing.assert_close(
            folded(built)(images)[0], built.eval()(images)[0], atol=1e-3, rtol=1e-3
        )
        with fast_precision(torch.device("cpu")):
            rounded = folded(built)(images)[0], built(images)[0]
    assert (rounded[0] - rounded[1]).abs().mean() < 0.2 * rounded[1].std()
    norms = [
        sum(isinstance(m, torch.nn.BatchNorm2d) for m in n.modules())
        for n in (built, folded(built))
    ]
    assert norms[1] < norms[0] / 4


@pytest.mark.parametrize("bands", [1, 3, 5])
def test_our_mobilenet_is_timm_s(bands):
    weights, images = encoder_weights(ENCODER), torch.randn(2, bands, 64, 64)
    theirs = timm.create_model(
        ENCODER, True, in_chans=bands, pretrained_cfg_overlay={"file": weights}
    ).eval()
    ours = torch.nn.Sequential(*mobilenet(6, bands, weights)).eval()
    expected = theirs.blocks[:6](theirs.bn1(theirs.conv_stem(images)))
    torch.testing.assert_close(ours(images), expected, atol=1e-3, rtol=1e-3)


def test_a_published_network_learns_on_another_encoder():
    model = trained(
        25, land_cover(0, 8), land_cover(1, 3), network="fpn", encoder="resnet18", classes=3
    )
    assert model.record.scores.f1 > 0.7


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ({"network": "segformer"}, "no network 'segformer'"),
        ({"encoder": "resnet18"}, "choose another network too"),
        ({"network": "unet", "encoder": "resnet19"}, "no encoder 'resnet19'"),
        ({"network": "unet", "encoder": "hf-hub:someone/weights"}, "not a name in timm"),
    ],
)
def test_a_wrong_name_is_refused_before_any_download(recipe, cause):
    with pytest.raises(ModelError, match=cause):
        Segmentation().prepare(Recipe(**recipe))
