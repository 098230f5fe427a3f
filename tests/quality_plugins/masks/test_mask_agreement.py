import numpy as np
import pytest

from quality_plugins.masks.agreement import MaskAgreement, agreement, self_agreement
from quality_plugins.masks.protocol import MaskTile


def test_only_work_agrees_beyond_chance(town, draw):
    team = dict.fromkeys("abcde", "careful") | {"blank": "blank", "all": "paint_all"}
    scores = agreement(MaskTile(draw(t, **team), t) for t in [town() for _ in range(4)])
    assert min(scores["a"].with_gold, scores["a"].with_others) > 0.7
    for name in "blank", "all":
        assert (scores[name].with_gold, scores[name].with_others) == pytest.approx((0, 0))


def test_nobody_is_compared_with_their_own_vote():
    left = np.array([[1, 0]])
    assert agreement([MaskTile({"a": left, "b": 1 - left})])["a"].with_others == -1


def test_accepting_one_prelabel_is_not_agreement(town):
    shown = dict.fromkeys("ab", town())
    assert agreement([MaskTile(shown, prelabels=shown)])["a"] == MaskAgreement(None, None)


def test_self_agreement_needs_something_to_agree_on():
    first, again = np.array([[1, 1, 0, 0]]), np.array([[1, 0, 0, 0]])
    assert self_agreement([(first, again)]) == pytest.approx(0.5)
    assert self_agreement([(first * 0, again * 0)]) is None
    assert self_agreement([]) is None
