import numpy as np
import pytest

from quality_plugins.alpha import choice_alpha, mask_alpha
from quality_plugins.choices.votes import Votes
from quality_plugins.errors import QualityError
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.values import NODATA

KRIPPENDORFF = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


def votes_of(coders, classes=5):
    rows = [
        (unit, coder, int(value) - 1)
        for coder, values in enumerate(coders)
        for unit, value in enumerate(values)
        if value != "."
    ]
    return Votes.of(*zip(*rows, strict=True), classes)


@pytest.mark.parametrize(
    ("level", "known"),
    [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849), ("ratio", 0.797)],
)
def test_krippendorffs_example(level, known):
    alpha = choice_alpha(votes_of(KRIPPENDORFF), level, [1, 2, 3, 4, 5])
    assert alpha == pytest.approx(known, abs=5e-4)


def test_the_order_comes_from_the_values_not_from_the_indices():
    swapped = [row.translate(str.maketrans("13", "31")) for row in KRIPPENDORFF]
    alpha = choice_alpha(votes_of(swapped), "ordinal", [3, 2, 1, 4, 5])
    assert alpha == pytest.approx(0.815, abs=5e-4)


def test_masks_give_the_same_example_over_tiles_with_nodata():
    masks = np.array([[[NODATA if v == "." else int(v) for v in row]] for row in KRIPPENDORFF])
    tiles = [MaskTile(dict(zip("abcd", part, strict=True))) for part in np.split(masks, [5], 2)]
    assert mask_alpha([*tiles, MaskTile({})], 6) == pytest.approx(0.743, abs=5e-4)


@pytest.mark.parametrize("coders", [["123"], ["1.", ".2"], ["222", "222"]])
def test_alpha_is_undefined_without_overlap_or_variety(coders):
    assert choice_alpha(votes_of(coders)) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("linear",), "nominal, ordinal"),
        (("interval", [1, 2]), "each of 5 classes"),
        (("ratio", [-1, 0, 1, 2, 3]), "cannot hold -1"),
    ],
)
def test_bad_scales_are_named(arguments, message):
    with pytest.raises(QualityError, match=message):
        choice_alpha(votes_of(KRIPPENDORFF), *arguments)
