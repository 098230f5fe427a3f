import pytest

from campaign.schema import Entry, Label
from campaign.states import Role, Stage
from sync import intake
from sync.status import status
from terraloop.simulation.plans import changed

ANN = {"ann": None}


def ended(campaign):
    with campaign.session() as session:
        return status(session, campaign.loop.campaign).ended


def test_a_label_budget_ends_the_campaign_once_begun_tiles_are_finished(bench):
    people = dict.fromkeys(["ann", "bo"])
    campaign = bench(
        tiles=60, people=people, gold=True, quality={"overlap": 2}, stopping={"labels": 9}
    )
    assert not campaign.work(people, at_most=1)
    labelled = campaign.all(Entry, Entry.role == Role.WORK, Entry.label.has())
    assert len(labelled) in (9, 10)  # Two people may begin a tile each between syncs.
    assert {entry.votes for entry in labelled} == {2}
    assert "9 tiles of stopping.labels" in ended(campaign)


def test_the_last_labels_are_trained_on_and_a_raised_budget_reopens_it(bench):
    campaign = bench(people=ANN, quality={"overlap": 1}, stopping={"labels": 4})
    campaign.work(ANN, at_most=1)
    assert campaign.learn().training_tiles == 4
    campaign.loop.campaign.settings = changed(campaign.loop.settings, stopping={"labels": 8})
    campaign.sync()
    assert ended(campaign) is None
    campaign.work(ANN, at_most=1)
    assert len(campaign.all(Label)) == 8


def test_given_labels_do_not_spend_the_budget(bench):
    campaign = bench(people=ANN, stopping={"labels": 1})
    intake.add(
        campaign.loop, [campaign.before, campaign.after], labels=campaign.masks / "chip1.png"
    )
    campaign.sync()
    assert ended(campaign) is None


def test_a_target_ends_it_only_when_most_of_validation_shows_it_met(bench):
    campaign = bench(
        tiles=150, people=ANN, validation=0.15, quality={"overlap": 1}, stopping={"target_f1": 0.95}
    )
    campaign.work(ANN, rounds=2)
    assert (campaign.learn().f1, ended(campaign)) == (1, None)
    while campaign.work(ANN, rounds=1):
        campaign.learn()
    assert "has F1 1.000" in ended(campaign)
    assert len(campaign.all(Entry, Entry.role == Role.VALIDATION, Entry.label.has())) >= 18
    assert campaign.all(Entry, Entry.stage == Stage.FRESH)


@pytest.mark.storage
def test_a_target_that_is_not_met_ends_nothing(bench):
    campaign = bench(tiles=40, people=ANN, validation=0.2, stopping={"target_f1": 0.95})
    campaign.loop.kind.learner.level = 150
    campaign.work(ANN)
    assert campaign.learn().f1 < 0.95
    assert ended(campaign) is None
