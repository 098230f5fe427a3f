from collections import Counter
from unittest.mock import Mock

import pytest

from campaign.schema import Answer, Queue
from sync.dispatch import deliver
from sync.errors import ChannelError


@pytest.mark.parametrize("failing", ["offer", "withdraw"])
def test_nobody_gets_a_tile_twice_for_working_on_through_a_new_ranking(bench, monkeypatch, failing):
    campaign = bench(people=["ann"])
    campaign.work({"ann": None}, rounds=2)  # Her queue holds all that is left.

    def fail(*_):
        raise ChannelError

    def answer(tasks):
        for task in tasks:
            campaign.draw(task, "ann", campaign.truth(task))

    with monkeypatch.context() as patch:
        patch.setattr(campaign.channel, failing, fail)
        with pytest.raises(ChannelError):
            campaign.learn()
        answer(campaign.queue("ann")[:5])
    on_screen = campaign.queue("ann")[:1]
    # Only the delivery gets through, and nothing is pulled until she has finished.
    with campaign.session() as session:
        deliver(campaign.loop, campaign.channel, session, session.get(Queue, 1))
    answer(on_screen)
    answer(campaign.queue("ann"))
    campaign.sync()
    campaign.work({"ann": None})
    assert list(Counter(a.entry_id for a in campaign.all(Answer)).values()) == [1] * 30


def test_a_tile_that_was_answered_while_its_new_task_waited_is_not_offered(bench, monkeypatch):
    campaign = bench(people=["ann"])
    campaign.work({"ann": None}, rounds=2)
    with monkeypatch.context() as patch:
        patch.setattr(campaign.channel, "withdraw", Mock(side_effect=ChannelError))
        with pytest.raises(ChannelError):
            campaign.learn()
    campaign.work({"ann": None})
    assert list(Counter(a.entry_id for a in campaign.all(Answer)).values()) == [1] * 30
