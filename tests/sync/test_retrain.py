import pytest
from sqlalchemy import update

from campaign.schema import Entry, Label
from campaign.states import Promotion, Role
from ml_backend.selection.committee import Committee
from sync.retrain import retrain

ANN = {"ann": None}


def test_batches_double_up_to_the_setting_and_the_last_labels_do_not_wait(bench):
    campaign = bench(tiles=45, people=ANN, quality={"overlap": 1})
    trained = []
    while campaign.work(ANN, rounds=1, at_most=1):
        trained.append(campaign.learn())
    versions = [version for version in trained if version]
    assert [version.training_tiles for version in versions] == [6, 12, 24, 40, 45]
    assert {version.promotion for version in versions} == {Promotion.UNVALIDATED}
    assert campaign.lessons[-1].start == campaign.loop.campaign.model_path(4)


def test_nothing_is_trained_while_no_label_holds_change(bench):
    campaign = bench(tiles=20, people=ANN, quality={"overlap": 1})
    campaign.work({"ann": "blank"})
    assert campaign.learn() is None


def test_gold_and_validation_are_never_trained_on(bench):
    campaign = bench(tiles=40, people=ANN, gold=True, validation=0.2)
    campaign.work(ANN)
    campaign.learn()
    assert len(campaign.lessons[-1].training) == 24
    assert len(campaign.all(Entry, Entry.role == Role.WORK)) == 24


def test_a_model_of_a_team_s_history_is_tried_on_labels_that_it_did_not_learn(bench):
    campaign = bench(tiles=12, people=ANN, quality={"overlap": 1})
    campaign.work(ANN)
    with campaign.session() as session:
        session.execute(update(Entry).values(inherited=True))
    first, second = (retrain(campaign.loop, force=True) for _ in range(2))
    assert (first.training_tiles, first.saving, second.training_tiles) == (9, 1, 12)


def test_each_label_counts_by_its_confidence(bench):
    people = {"ann": "careful", "bo": "careless"}
    campaign = bench(tiles=12, people=people)
    campaign.work(people)
    campaign.learn()
    weights = sorted(sample.weight for sample in campaign.lessons[-1].training)
    assert weights == sorted(label.confidence for label in campaign.all(Label))
    assert weights[0] < weights[-1]


def test_training_keeps_within_its_memory(bench, monkeypatch):
    monkeypatch.setattr("sync.study.MOST_BYTES", 9 * 64 * 64 * 6)
    campaign = bench(tiles=20, people=ANN)
    campaign.work(ANN)
    assert campaign.learn().training_tiles == 9


def test_a_killed_training_is_given_its_checkpoint_again_until_it_finishes(bench):
    campaign = bench(tiles=10, people=ANN)
    campaign.work(ANN)

    def kill(done):
        checkpoint = campaign.lessons[-1].checkpoint
        checkpoint.parent.mkdir(parents=True)
        checkpoint.touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        retrain(campaign.loop, progress=kill)
    assert retrain(campaign.loop).id == 1
    first, second = (lesson.checkpoint for lesson in campaign.lessons)
    assert first == second
    assert not first.exists()


def test_a_committee_is_trained_with_each_version_and_ranks_the_pool(bench):
    campaign = bench(tiles=40, people=ANN, selection={"strategy": "committee"})
    campaign.loop.kind.learner.levels = {"unet": 250, "fpn": 250}  # These two see no change.
    for _ in range(2):
        campaign.work(ANN, rounds=1)
        campaign.learn()
    members = campaign.lessons[-5:]
    assert tuple(lesson.recipe.network for lesson in members) == Committee.committee
    assert [lesson.start for lesson in members] == list(campaign.loop.committee.values())
    for entry in campaign.all(Entry, Entry.ranking == 2):
        disputed = campaign.truth_of(entry).mean()
        assert entry.difficulty == pytest.approx(0.971 * disputed, abs=1e-3)
    assert len({entry.difficulty for entry in campaign.all(Entry, Entry.ranking == 2)}) > 1
