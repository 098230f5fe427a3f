"""What keeps a large campaign quick must not change what comes out. Speed is in benchmarks/."""

from collections import Counter

import numpy as np
import pytest
from sqlalchemy import event, update

from campaign import facts
from campaign.schema import Answer, Assignment, Entry
from campaign.states import Purpose, Role, Staleness
from sync import aggregate, cycle, intake, refit, team
from sync.shapes.masks import Masks
from tests.support.rasters import picture

TEAM = dict.fromkeys(["ann", "bo", "cy"])
SHALLOW = {"depth": 3}


def answer_first(campaign, person):
    task = campaign.queue(person)[0]
    campaign.draw(task, person, campaign.truth(task))
    return task


def test_a_webhook_loads_nothing_of_the_other_queues_and_gives_none_of_their_tiles(bench):
    campaign = bench(tiles=12, people=TEAM, quality={"overlap": 1}, queues=SHALLOW)
    queue, loaded = campaign.assignment(answer_first(campaign, "bo")).queue_id, set()

    def note(assignment, _):
        loaded.add(assignment.queue_id)

    event.listen(Assignment, "load", note)
    try:
        assert campaign.sync(only=queue) == 1
    finally:
        event.remove(Assignment, "load", note)
    assert loaded == {queue}
    assert len({a.entry_id for a in campaign.all(Assignment)}) == 10


@pytest.mark.storage
def test_a_webhook_takes_a_settled_tile_out_of_another_queue(bench):
    campaign = bench(tiles=4, people=["ann"], quality={"overlap": 2}, queues=SHALLOW)
    campaign.join("cy")
    team.decide(campaign.loop, "cy", expert=True)
    task = answer_first(campaign, "cy")
    (twin,) = (t for t in campaign.queue("ann") if campaign.entry(t).id == campaign.entry(task).id)
    campaign.sync(only=campaign.assignment(task).queue_id)
    assert twin.withdrawn


def test_a_sweep_in_parts_reaches_every_queue(bench, monkeypatch):
    monkeypatch.setattr(cycle, "PART", 2)
    campaign = bench(tiles=9, people=TEAM, quality={"overlap": 1}, queues=SHALLOW)
    assert Counter(a.entry_id for a in campaign.all(Assignment)) == dict.fromkeys(range(1, 10), 1)
    for person in TEAM:
        answer_first(campaign, person)
    stored = []
    for part in range(cycle.parts(campaign.loop)):
        cycle.sweep(campaign.loop, campaign.channel, part)
        stored.append(len(campaign.all(Answer)))
    assert stored == [2, 3]


@pytest.mark.storage
def test_a_webhook_notices_that_the_budget_is_spent_and_empties_every_queue(bench):
    campaign = bench(
        tiles=9, people=TEAM, quality={"overlap": 1}, queues=SHALLOW, stopping={"labels": 2}
    )
    for waiting in (3, 0):
        campaign.sync(only=campaign.assignment(answer_first(campaign, "ann")).queue_id)
        assert len(campaign.queue("bo")) == waiting


def test_a_pause_is_merged_in_over_several_turns(bench, monkeypatch):
    campaign = bench(tiles=5, people=["ann"], quality={"overlap": 1})
    campaign.work({"ann": None})
    monkeypatch.setattr(aggregate, "BATCH", 1)
    team.decide(campaign.loop, "ann", paused_by_admin=True)
    campaign.sync(only=1)
    assert len(campaign.all(Entry, Entry.label.has())) == 3
    campaign.sync(backlog=None)
    assert campaign.all(Entry, Entry.label.has()) == []


def test_corrected_gold_scores_its_earlier_answers_again(bench):
    campaign = bench(tiles=10, people=["ann"], gold=True, quality={"newcomer_gold": 1})
    campaign.work({"ann": None})
    for mask in campaign.masks.iterdir():
        picture(mask, np.tri(64, dtype=np.uint8) * 255)
    intake.add(campaign.loop, [campaign.before, campaign.after], campaign.masks)
    campaign.sync()
    checked = campaign.all(Answer, Answer.checked_on == Purpose.GOLD)
    assert len(checked) == len(campaign.all(Entry, Entry.role == Role.GOLD)) == 2
    assert [sum(answer.confusion[1]) for answer in checked] == [np.tri(64).sum()] * 2


@pytest.mark.storage
def test_a_large_refit_reads_everyones_latest_and_leaves_every_label_to_be_merged(
    bench, monkeypatch
):
    campaign = bench(tiles=16, people=["ann"], quality={"overlap": 1}, queues=SHALLOW)
    campaign.work({"ann": None}, rounds=1)
    team.decide(campaign.loop, "ann", enrolled=False)
    campaign.join("bo")
    campaign.work({"bo": None})
    fitted = []
    monkeypatch.setattr(Masks, "fitted_tiles", 3)
    monkeypatch.setattr(Masks, "fit", lambda _, tiles: fitted.extend(tiles) or {"fitted": True})
    monkeypatch.setattr(refit, "MARKED_AT_ONCE", 8)
    with campaign.session() as session:
        session.execute(update(Entry).values(staleness=Staleness.CURRENT))
        assert facts.snapshot(campaign.question.name).get(session) == {}
    assert refit.refit(campaign.loop)
    names = {str(campaign.person(name).id): 2 for name in ("ann", "bo")}
    assert Counter(name for tile in fitted for name in tile.answers) == names
    assert {entry.staleness for entry in campaign.all(Entry)} == {Staleness.BACKLOG}
    with campaign.session() as session:
        assert facts.snapshot(campaign.question.name).get(session) == {"pooled": {"fitted": True}}
