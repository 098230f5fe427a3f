"""Majority, EM and STAPLE give the masks of the implementations that people already trust."""

import numpy as np
import pytest

from benchmarks.mask_data import crowd_tiles
from quality_plugins.masks.em import EM
from quality_plugins.masks.majority import Majority
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.masks.staple import Staple
from quality_plugins.masks.votes import distinct

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:crowdkit")
METHODS = {"majority": Majority(), "em": EM(), "staple": Staple()}


def assert_same_masks(name, tiles):
    pytest.importorskip("crowdkit")
    pytest.importorskip("SimpleITK")
    from benchmarks import mask_peers

    for tile, expected in zip(tiles, getattr(mask_peers, name)(tiles), strict=True):
        np.testing.assert_array_equal(METHODS[name].merge(tile, 2).mask, expected)


@pytest.mark.parametrize("name", METHODS)
def test_the_peers_agree_on_simulated_answers(name, town, draw):
    kinds = ["careful", "careless", "expert", "careful", "random", "blank", "careful"] * 2
    teams = [{f"a{i}": kind for i, kind in enumerate(kinds[:size])} for size in (2, 3, 4, 7, 12)]
    assert_same_masks(name, [MaskTile(draw(town(), **team)) for team in teams])


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize("name", METHODS)
def test_the_peers_agree_on_real_answers(name):
    assert_same_masks(name, crowd_tiles("bubil_melanoma_lu"))


def test_half_the_votes_are_a_majority_for_change():
    merged = Majority().merge(MaskTile({"a": np.array([[1, 1, 0]]), "b": np.array([[1, 0, 0]])}), 2)
    assert merged.mask.tolist() == [[1, 1, 0]]
    assert merged.confidence.tolist() == [[1, 0.5, 1]]
    assert merged.error_rates == {"a": 0, "b": 0.5}


def test_patterns_stay_apart_when_their_codes_would_overflow(rng):
    values = rng.choice(np.array([0, 1, 255], dtype=np.uint8), size=(150, 40))
    values[1:, 1] = values[1:, 0]
    values[0, :2] = 0, 1
    values = values[:, rng.integers(40, size=300)]
    patterns, index = distinct(list(values), 2)
    np.testing.assert_array_equal(patterns[:, index], values)
    assert patterns.shape == np.unique(values, axis=1).shape
