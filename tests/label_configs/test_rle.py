import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from label_studio_sdk.converter import brush

from label_configs import rle
from label_configs.errors import ResultError

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=70)


def sdk_alpha(code, shape):
    return brush.decode_rle(code).reshape(*shape, 4)[..., 3]


@given(arrays(bool, SHAPES))
def test_what_we_write_reads_back_in_the_sdk_and_here(mask):
    code = rle.encode(mask)
    np.testing.assert_array_equal(sdk_alpha(code, mask.shape), mask * 255)
    np.testing.assert_array_equal(rle.decode(code, mask.shape), mask * 255)


@given(arrays(np.uint8, SHAPES.map(lambda shape: (*shape, 4))))
def test_soft_and_coloured_regions_from_the_sdk_are_read(rgba):
    code = brush.encode_rle(rgba.ravel())
    np.testing.assert_array_equal(rle.decode(code, rgba.shape[:2]), rgba[..., 3])


def test_a_stroke_drawn_in_chromium_is_read_as_the_sdk_reads_it():
    (region,) = json.loads(Path(__file__).with_name("browser_stroke.json").read_text())
    alpha = rle.decode(region["value"]["rle"], (256, 256))
    assert len(np.unique(alpha)) > 20
    np.testing.assert_array_equal(alpha, sdk_alpha(region["value"]["rle"], (256, 256)))


def test_real_exported_regions_are_read_as_the_sdk_reads_them(real_data):
    tasks = json.loads((real_data / "crowd/label_studio/brush_2025.json").read_text())
    for region in tasks[0]["annotations"][0]["result"][:10]:
        code = region["value"]["rle"]
        np.testing.assert_array_equal(rle.decode(code, (660, 660)), sdk_alpha(code, (660, 660)))


CODE = rle.encode(np.eye(20, dtype=bool))


@pytest.mark.parametrize("code", [[], None, 10**9, "text", [300], CODE[:-4], CODE[:7]])
def test_a_damaged_code_is_refused(code):
    with pytest.raises(ResultError):
        rle.decode(code, (20, 20))


def test_a_region_of_another_size_is_refused():
    with pytest.raises(ResultError, match="not drawn on an image of 21 x 20"):
        rle.decode(CODE, (20, 21))


@given(st.integers(0, len(CODE) - 1), st.binary(max_size=8))
def test_corruption_gives_a_mask_or_a_clean_error(at, junk):
    with suppress(ResultError):
        assert rle.decode([*CODE[:at], *junk, *CODE[at + 1 :]], (20, 20)).shape == (20, 20)
