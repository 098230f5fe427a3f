from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from campaign.schema import Answer, Assignment, Entry
from campaign.states import Purpose, Role, Stage
from sync import cycle, intake, team
from sync.errors import ChannelError
from sync.status import status


def priorities(campaign, person):
    return [campaign.entry(task).priority for task in campaign.queue(person)]


def test_at_first_order_is_by_change_and_there_are_no_prelabels(bench):
    campaign = bench(people=["ann"])
    best = sorted((entry.priority for entry in campaign.all(Entry)), reverse=True)
    assert priorities(campaign, "ann") == best[:10]
    assert sum(campaign.truth(task).any() for task in campaign.queue("ann")) >= 8
    assert not any(task.offer.prelabel for task in campaign.queue("ann"))


def test_the_most_useful_tiles_are_at_the_front_of_every_queue(bench):
    people = ["ann", "bo", "cy"]
    campaign = bench(tiles=40, people=people)
    best = sorted((entry.priority for entry in campaign.all(Entry)), reverse=True)
    assert [priorities(campaign, person) for person in people] == [best[n:30:3] for n in range(3)]


def test_earlier_members_get_a_queue_only_when_enrolled(bench):
    campaign = bench()
    assert campaign.queue("owner@example.com") == []
    team.decide(campaign.loop, "Owner@Example.com", enrolled=True)
    campaign.sync()
    assert len(campaign.queue("owner@example.com")) == 10


def test_a_new_model_replaces_all_but_the_tasks_in_hand_and_late_answers_count(bench):
    campaign = bench(tiles=60, people=["ann"], queues={"blind_share": 0})
    campaign.work({"ann": None}, rounds=2)
    old = campaign.queue("ann")
    campaign.loop.kind.learner.level = 110  # So that it is least sure where there is change.
    campaign.learn()
    new = campaign.queue("ann")
    assert new[:2] == old[:2]
    in_hand = [campaign.entry(task).id for task in new[:2]]
    pool = campaign.all(Entry, Entry.stage == Stage.FRESH, Entry.id.not_in(in_hand))
    assert priorities(campaign, "ann")[2:] == sorted((e.priority for e in pool), reverse=True)[:8]
    for task in new[2:]:
        drawn = campaign.question.from_result(task.offer.prelabel, (64, 64))
        np.testing.assert_array_equal(drawn, campaign.truth(task))
    assert any(task.offer.prelabel for task in new[2:])

    assert old[5].withdrawn
    campaign.draw(old[5], "ann", campaign.truth(old[5]))
    campaign.sync()
    assert campaign.label(old[5]) is not None
    assert campaign.entry(old[5]).id not in [campaign.entry(t).id for t in campaign.queue("ann")]


@pytest.mark.parametrize("overlap", [1, 2, 3])
def test_fixed_overlap_gives_each_tile_that_many_people(bench, overlap):
    people = dict.fromkeys(["ann", "bo", "cy", "di"])
    campaign = bench(tiles=16, people=people, quality={"overlap": overlap})
    campaign.work(people)
    answers = campaign.all(Answer)
    assert len({(a.entry_id, a.annotator_id) for a in answers}) == len(answers)
    assert Counter(a.entry_id for a in answers) == {e.id: overlap for e in campaign.all(Entry)}


def test_a_team_of_one_finishes_and_a_second_person_reopens_the_doubtful_tiles(bench):
    campaign = bench(tiles=12, people=["ann"])
    campaign.work({"ann": "careful"})
    assert campaign.all(Entry, ~Entry.label.has()) == []
    assert campaign.queue("ann") == []
    campaign.join("bo")
    assert len(campaign.queue("bo")) == 10


@pytest.mark.storage
def test_what_an_idle_person_holds_is_taken_over_in_the_end(bench):
    campaign = bench(tiles=14, people=["away"], quality={"overlap": 1})
    campaign.join("ann")
    campaign.work({"ann": None})
    assert len(campaign.all(Entry, ~Entry.label.has())) == 10
    campaign.channel.clock += timedelta(hours=1)
    campaign.sync()
    campaign.work({"ann": None})
    assert campaign.all(Entry, ~Entry.label.has()) == []
    assert campaign.queue("away") == []


def test_validation_does_not_wait_for_people_who_never_start(bench):
    campaign = bench(tiles=100, people=["x", "y", "z"], validation=0.1, quality={"overlap": 1})
    campaign.channel.clock += timedelta(hours=1)
    campaign.join("ann")
    campaign.work({"ann": None}, rounds=5)
    assert campaign.all(Entry, Entry.role == Role.VALIDATION, ~Entry.label.has()) == []
    assert campaign.queue("ann")


def test_releasing_someone_who_left_lets_the_campaign_finish(bench):
    campaign = bench(tiles=4, people=["ann"])
    campaign.join("away")
    campaign.work({"ann": "careful"})
    with campaign.session() as session:
        assert any(
            "wait for away" in note for note in status(session, campaign.loop.campaign).notes
        )
    team.decide(campaign.loop, "away", enrolled=False)
    campaign.sync()
    assert {entry.stage for entry in campaign.all(Entry)} == {Stage.STALLED}


@pytest.mark.storage
def test_under_fixed_overlap_one_person_at_most_starts_from_the_prelabel(bench):
    campaign = bench(tiles=8, quality={"overlap": 3}, training={"retrain_every": 1})
    intake.add(
        campaign.loop, [campaign.before, campaign.after], labels=campaign.masks / "chip1.png"
    )
    campaign.learn()
    campaign.join("ann", "bo", "cy")
    assert (
        max(Counter(a.entry_id for a in campaign.all(Assignment, Assignment.shown)).values()) == 1
    )


def test_validation_comes_early_and_never_with_a_prelabel(bench):
    people = dict.fromkeys(["ann", "bo"])
    campaign = bench(tiles=80, people=people, validation=0.1)
    campaign.work(people, rounds=3)
    assert campaign.all(Entry, Entry.role == Role.VALIDATION, ~Entry.label.has()) == []
    campaign.learn()
    campaign.join("cy")
    campaign.work({**people, "cy": None})
    assert campaign.all(Assignment, Assignment.shown)
    assert (
        campaign.all(Assignment, Assignment.shown, Assignment.purpose == Purpose.VALIDATION) == []
    )


def test_gold_has_its_own_key_for_each_person_and_is_met_once(bench):
    people = dict.fromkeys(["ann", "bo"])
    campaign = bench(tiles=40, people=people, gold=True)
    campaign.work(people)
    gold = campaign.all(Assignment, Assignment.purpose == Purpose.GOLD)
    assert max(Counter(a.entry_id for a in gold).values()) == 2
    assert len({(a.entry_id, a.queue_id) for a in gold}) == len({a.key for a in gold}) == len(gold)


@pytest.mark.storage
def test_a_missing_image_holds_up_its_own_tile_until_it_is_back(bench):
    campaign = bench(tiles=6, quality={"overlap": 1})
    lost = (campaign.after / "chip3.png").rename(campaign.after / "away")
    campaign.join("ann")
    assert len(campaign.queue("ann")) == 5
    campaign.sync()
    with campaign.session() as session:
        assert "chip3.png does not exist" in status(session, campaign.loop.campaign).notes[0]
    lost.rename(campaign.after / "chip3.png")
    campaign.sync()
    assert len(campaign.queue("ann")) == 6


def test_a_new_order_reaches_a_few_queues_at_a_time_and_not_while_answers_pile_up(bench):
    people = [f"person{n}" for n in range(8)]
    campaign = bench(tiles=120, people=people, quality={"overlap": 1})
    campaign.work({people[0]: None}, rounds=1)
    last = {person: campaign.queue(person)[-1] for person in people}
    campaign.learn()
    assert [person for person in people if not last[person].withdrawn] == [people[0], people[-1]]
    for task in campaign.queue(people[-1])[:2]:
        campaign.draw(task, people[-1], campaign.truth(task))
    campaign.sync(only=len(people))
    assert not last[people[-1]].withdrawn
    campaign.sync()
    assert all(task.withdrawn for task in last.values())


def test_waiting_tasks_are_replaced_when_the_backend_moves(bench):
    campaign = bench(people=["ann"])
    old = campaign.queue("ann")
    cycle.resume(campaign.loop, "http://elsewhere.example")
    campaign.sync()
    assert all(task.withdrawn for task in old)
    assert len(campaign.queue("ann")) == 10


class Killed(BaseException):
    pass


class Flaky:
    """Fails, or is killed, before or after a call takes effect."""

    def __init__(self, channel, rng):
        self.channel, self.rng, self.faults = channel, rng, 0

    def __getattr__(self, name):
        member = getattr(self.channel, name)
        if name not in ("offer", "withdraw", "collect"):
            return member

        def call(*arguments):
            self.fail_sometimes()
            result = member(*arguments)
            self.fail_sometimes()
            return result

        return call

    def fail_sometimes(self):
        if self.rng.random() < 0.15:
            self.faults += 1
            raise Killed if self.rng.random() < 0.5 else ChannelError


def test_nothing_is_lost_or_doubled_when_syncs_die_half_way(bench, rng):
    people = ["ann", "bo", "cy"]
    campaign = bench(tiles=24, people=people, quality={"overlap": 2}, queues={"depth": 4})
    flaky = Flaky(campaign.channel, rng)
    submitted = 0
    for _ in range(120):
        for person in people:
            for task in campaign.queue(person)[:1]:
                campaign.draw(task, person, campaign.truth(task))
                submitted += 1
        try:
            cycle.sync(campaign.loop, flaky)
        except (Killed, ChannelError):
            continue
    campaign.sync()
    assert flaky.faults > 30
    assert len(campaign.all(Answer)) == submitted == 48
    assert {entry.votes for entry in campaign.all(Entry)} == {2}
