from itertools import count

import pytest

from campaign.schema import Entry
from campaign.states import Stage
from sync import rescore as rescoring
from sync.rescore import rescore
from sync.retrain import retrain

ANN = {"ann": None}


@pytest.fixture
def large(bench, monkeypatch):
    """A pool of 200, of which two chunks of 16 can be scored in the time."""
    monkeypatch.setattr(rescoring, "CHUNK", 16)
    monkeypatch.setattr(rescoring, "monotonic", count(step=15).__next__)
    campaign = bench(tiles=200, people=ANN, quality={"overlap": 1}, training={"retrain_every": 999})
    campaign.work(ANN, rounds=1)
    campaign.learn()
    return campaign


def ranked(campaign, ranking):
    found = campaign.all(Entry, Entry.ranking == ranking, Entry.stage == Stage.FRESH)
    return [entry.id for entry in sorted(found, key=lambda entry: -entry.priority)]


def test_a_large_pool_is_scored_only_as_far_as_the_time_allows(large):
    assert len(ranked(large, 1)) == 32
    assert not rescore(large.loop)
    assert {large.entry(task).id for task in large.queue("ann")[2:]} < set(ranked(large, 1))


def test_the_next_ranking_takes_the_best_of_the_last_and_as_many_unseen(large):
    best, unseen = ranked(large, 1)[:16], ranked(large, 0)[:16]
    retrain(large.loop, force=True)
    rescore(large.loop)
    assert set(ranked(large, 2)) == {*best, *unseen}


def test_more_is_scored_when_what_is_ranked_runs_out(large):
    large.work(ANN, rounds=2)
    left = len(ranked(large, 1))
    assert rescore(large.loop)
    assert len(ranked(large, 1)) == left + 32


def test_an_unreadable_tile_sinks_and_the_rest_are_ranked(bench):
    campaign = bench(people=ANN)
    campaign.work(ANN, rounds=1)
    (campaign.after / "chip28.png").unlink()
    campaign.learn()
    (lost,) = campaign.all(Entry, Entry.tile.has(name="chip28"))
    assert (lost.ranking, lost.priority) == (1, 0)
    assert len(ranked(campaign, 1)) >= 19
