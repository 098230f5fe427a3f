from datetime import timedelta

import numpy as np
import pytest

from campaign import facts
from campaign.schema import Label
from sync import deletions

MASK = np.eye(64, dtype=np.uint8)


@pytest.fixture
def campaign(bench):
    """Ann has given 20 answers, which are in `given`."""
    campaign = bench(people=["ann"], quality={"overlap": 1})
    campaign.given = []
    for _ in range(2):
        tasks = campaign.queue("ann")
        campaign.given += [(task, campaign.draw(task, "ann", MASK)) for task in tasks]
        campaign.sync()
    return campaign


def delete(campaign, count):
    for _ in range(count):
        campaign.channel.delete(*campaign.given.pop())
    campaign.sync()
    return len(campaign.all(Label))


def warning(campaign):
    with campaign.session() as session:
        return facts.problem(deletions.NAME).get(session)


def test_a_few_deletions_are_retractions_and_need_no_admin(campaign):
    assert delete(campaign, 3) == 17
    assert warning(campaign) is None


def test_many_at_once_still_count_and_are_not_asked_for_again(campaign):
    tasks = [task for task, _ in campaign.given]
    assert delete(campaign, 20) == 20
    assert "still count: 20" in warning(campaign)
    assert not any(task.is_served for task in tasks)


def test_a_steady_trickle_is_stopped_but_an_occasional_one_is_not(campaign):
    assert [delete(campaign, 2) for _ in range(7)] == [18, 16, 14, 12, 10, 10, 10]
    campaign.channel.clock += timedelta(minutes=11)
    assert delete(campaign, 1) == 9


def test_the_admin_retracts_only_what_they_have_not_kept(campaign):
    kept, _ = campaign.given[-1]
    delete(campaign, 5)
    assert deletions.settle(campaign.loop, retract=False) == 5
    assert warning(campaign) is None
    campaign.channel.clock += timedelta(days=1)
    campaign.channel.submit(kept, "ann", [], skipped=True)  # So that its task is pulled again.
    delete(campaign, 6)
    assert deletions.settle(campaign.loop, retract=True) == 6
    assert delete(campaign, 0) == 14
    assert campaign.label(kept)


def test_answers_that_a_backup_brings_back_are_held_no_longer(campaign):
    backup = [(task, dict(task.submissions)) for task, _ in campaign.given]
    delete(campaign, 20)
    for task, submissions in backup:
        task.submissions, task.changed = submissions, 10**6
    assert campaign.sync() == 0
    assert deletions.settle(campaign.loop, retract=True) == 0


@pytest.mark.parametrize("is_whole", [False, True])
def test_the_admin_hears_of_a_queue_that_is_emptied_or_deleted(campaign, is_whole):
    (tasks,) = campaign.channel.queues.values()
    (campaign.channel.queues if is_whole else tasks).clear()
    assert delete(campaign, 0) == 20
    assert "the queue of ann" in warning(campaign)
    assert len(campaign.queue("ann")) == 10
