from pathlib import Path

import pytest

from campaign import facts
from campaign.schema import Assignment, Entry, Version
from campaign.states import Promotion, Role
from ml_backend.recipe import Recipe, Record
from sync import intake, learning, versions
from sync.errors import SyncError
from sync.retrain import retrain
from sync.status import status
from tests.support.bench import Brightening

ANN = {"ann": None}


def live(campaign):
    with campaign.session() as session:
        return facts.LIVE_VERSION.get(session)


def trained_at(campaign, level):
    campaign.loop.kind.learner.level = level
    return retrain(campaign.loop, force=True)


@pytest.fixture
def labelled(bench):
    """Every tile has its label, and version 1 is live."""
    campaign = bench(tiles=50, validation=0.2)
    intake.add(campaign.loop, [campaign.before, campaign.after], labels=campaign.masks)
    assert campaign.learn().promotion == Promotion.PASSED
    return campaign


def test_a_version_records_its_labels_settings_and_scores(labelled):
    second = trained_at(labelled, 70)
    with labelled.session() as session:
        stored = session.get(Version, second.id)
        work = labelled.all(Entry, Entry.role == Role.WORK)
        assert stored.labels == {
            entry.tile.name: entry.label.serial for entry in map(session.merge, work)
        }
        assert stored.record["recipe"]["seconds"] == 120
    assert (stored.started_from, stored.f1, stored.validation_tiles) == (1, 1, 10)


def test_a_worse_version_stays_back_unless_the_admin_promotes_it(labelled):
    assert (trained_at(labelled, 150).promotion, live(labelled)) == (Promotion.WORSE, 1)
    versions.promote(labelled.loop, 2)
    assert live(labelled) == 2
    assert trained_at(labelled, 150).promotion == Promotion.PASSED
    with pytest.raises(SyncError, match="no version 9"):
        versions.promote(labelled.loop, 9)


def test_an_unvalidated_version_does_not_become_the_one_to_beat(labelled, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("ml_backend.validation.TILES_WITH_CHANGE", 99)
        assert trained_at(labelled, 150).promotion == Promotion.UNVALIDATED
    assert trained_at(labelled, 150).promotion == Promotion.WORSE


def test_rolling_back_goes_through_the_versions_that_were_live(labelled):
    for level in (150, 71, 72):
        trained_at(labelled, level)
    assert [versions.roll_back(labelled.loop) for _ in range(2)] == [3, 1]
    with pytest.raises(SyncError, match="No version was live before"):
        versions.roll_back(labelled.loop)
    assert trained_at(labelled, 70).started_from == 1


def test_a_rollback_during_training_is_not_undone_by_its_result(labelled):
    trained_at(labelled, 71)
    third = retrain(labelled.loop, force=True, progress=lambda _: versions.roll_back(labelled.loop))
    assert (third.id, third.started_from, live(labelled)) == (3, 2, 1)


def test_versions_are_compared_on_the_same_tiles(labelled):
    trained_at(labelled, 150)
    found = versions.compare(labelled.loop, 2, None)
    assert (found.tiles, found.scores[1].f1, found.savings[1]) == (10, 1, 1)
    assert found.difference.f1 == 1 - found.scores[2].f1 > found.difference.low > 0


@pytest.mark.storage
def test_an_imported_model_is_judged_like_any_other(labelled, tmp_path):
    assert versions.export_file(labelled.loop, None, tmp_path / "out" / "m") == 1
    with pytest.raises(SyncError, match="exists"):
        versions.export_file(labelled.loop, 1, tmp_path / "out" / "m")
    assert versions.import_file(labelled.loop, tmp_path / "out" / "m").imported_from == "m"
    Brightening(150).save(tmp_path / "poor")
    assert versions.import_file(labelled.loop, tmp_path / "poor").promotion == Promotion.WORSE
    assert live(labelled) == 2


def test_a_model_is_not_judged_on_tiles_that_it_has_learned(labelled, monkeypatch):
    seen = [sample.fingerprint for sample in labelled.lessons[-1].validation]
    for count, verdict in ((4, Promotion.PASSED), (10, Promotion.UNVALIDATED)):
        theirs = Brightening(70, Record(recipe=Recipe(), seen=seen[:count]))
        monkeypatch.setattr(labelled.loop.kind.learner, "load", lambda _, model=theirs: model)
        version = versions.import_file(labelled.loop, Path("theirs"))
        assert (version.validation_tiles, version.promotion) == (10 - count, verdict)


def test_the_admin_is_told_of_a_live_model_that_is_poor_or_cannot_be_judged(labelled, monkeypatch):
    def told():
        with labelled.session() as session:
            return " ".join(status(session, labelled.loop.campaign).notes)

    assert "F1" not in told()
    versions.promote(labelled.loop, trained_at(labelled, 250).id)
    assert "Version 2 has an F1 of 0.00" in told()
    monkeypatch.setattr("ml_backend.validation.TILES_WITH_CHANGE", 99)
    trained_at(labelled, 70)
    assert "The model has no F1" in told()


def test_an_imported_model_draws_prelabels_before_there_is_any_label(bench, tmp_path):
    campaign = bench(queues={"blind_share": 0})
    Brightening(110).save(tmp_path / "m")
    versions.import_file(campaign.loop, tmp_path / "m")
    campaign.join("ann")
    assert all(bool(t.offer.prelabel) == campaign.truth(t).any() for t in campaign.queue("ann"))


@pytest.mark.parametrize(("level", "is_shown"), [(110, True), (-50, False)])
@pytest.mark.parametrize("validation", [0, 0.2])
def test_prelabels_are_withheld_until_they_save_drawing(bench, level, is_shown, validation):
    campaign = bench(
        tiles=80,
        people=ANN,
        validation=validation,
        quality={"overlap": 1},
        queues={"prelabel_saving": 0.2},
    )
    campaign.loop.kind.learner.level = level
    campaign.work(ANN, rounds=2)
    campaign.learn()
    if not validation:
        assert not campaign.all(Assignment, Assignment.shown), "nothing vouches for it yet"
    campaign.work(ANN, rounds=2)
    campaign.learn()
    assert bool(campaign.all(Assignment, Assignment.shown)) == is_shown
    with campaign.session() as session:
        assert learning.versions(session, campaign.loop.settings)[-1].withheld != is_shown


@pytest.mark.parametrize(
    ("earlier", "later", "validation", "helps"),
    [(150, 70, 0.2, True), (70, 70, 0.2, False), (70, 70, 0.15, None), (250, 250, 0.2, None)],
)
def test_the_outlook_says_what_doubling_the_labels_did(bench, earlier, later, validation, helps):
    campaign = bench(tiles=60, people=ANN, validation=validation, quality={"overlap": 1})
    campaign.work(ANN, rounds=2)
    first = trained_at(campaign, earlier)
    with campaign.session() as session:
        assert learning.outlook(session) is None
    campaign.work(ANN)
    trained_at(campaign, later)
    with campaign.session() as session:
        found = learning.outlook(session)
    assert found.more_labels_help is helps
    assert (found.from_tiles, found.to_tiles) == (first.training_tiles, 60 - 60 * validation)
