import pytest

from campaign import facts
from campaign.schema import Entry
from campaign.states import Promotion, Role
from sync.errors import SyncError
from sync.retrain import promote, retrain

ANN = {"ann": None}


def live(campaign):
    with campaign.session() as session:
        return facts.LIVE_VERSION.get(session)


def test_training_waits_for_a_batch_of_labels_except_at_the_end(bench):
    campaign = bench(tiles=25, people=ANN, quality={"overlap": 1})
    outcomes = []
    for _ in range(4):
        campaign.work(ANN, rounds=1)
        outcomes.append(campaign.learn())
    assert [version and version.training_tiles for version in outcomes] == [None, 20, 25, None]
    assert outcomes[1].promotion == Promotion.UNVALIDATED
    assert live(campaign) == 2
    assert campaign.loop.kind.learner.start == campaign.loop.campaign.model_path(1)


def test_nothing_is_trained_while_no_label_holds_change(bench):
    campaign = bench(tiles=20, people=ANN, quality={"overlap": 1})
    campaign.work({"ann": "blank"})
    assert campaign.learn() is None


def test_gold_and_validation_are_never_trained_on(bench):
    campaign = bench(tiles=40, people=ANN, gold=True, validation=0.2)
    campaign.work(ANN)
    campaign.learn()
    assert len(campaign.loop.kind.learner.training) == 24
    assert len(campaign.all(Entry, Entry.role == Role.WORK)) == 24


def test_training_keeps_within_its_memory(bench, monkeypatch):
    monkeypatch.setattr("sync.retrain.MOST_BYTES", 9 * 64 * 64 * 6)
    campaign = bench(tiles=20, people=ANN)
    campaign.work(ANN)
    assert campaign.learn().training_tiles == 9


def test_an_unvalidated_version_does_not_become_the_one_to_beat(bench, monkeypatch):
    campaign = bench(tiles=50, people=ANN, validation=0.2)
    campaign.work(ANN)
    campaign.learn()
    campaign.loop.kind.learner.level = 150
    with monkeypatch.context() as patch:
        patch.setattr("ml_backend.validation.TILES_WITH_CHANGE", 99)
        assert retrain(campaign.loop, force=True).promotion == Promotion.UNVALIDATED
    assert retrain(campaign.loop, force=True).promotion == Promotion.WORSE


def test_a_worse_version_stays_back_unless_the_admin_promotes_it(bench):
    campaign = bench(tiles=50, people=ANN, validation=0.2)
    campaign.work(ANN)
    assert (campaign.learn().promotion, live(campaign)) == (Promotion.PASSED, 1)

    campaign.loop.kind.learner.level = 150
    worse = retrain(campaign.loop, force=True)
    assert (worse.promotion, live(campaign)) == (Promotion.WORSE, 1)

    promote(campaign.loop, 2)
    assert live(campaign) == 2
    promote(campaign.loop, 1)
    assert live(campaign) == 1
    with pytest.raises(SyncError, match="no version 9"):
        promote(campaign.loop, 9)
