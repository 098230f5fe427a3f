import numpy as np
import pytest

from campaign.schema import Entry
from campaign.states import Doubt, Purpose, Role, Source, Stage
from sync import appeals, team
from sync.errors import SyncError
from sync.refit import refit

ADA, BEN, EVE = "ada@example.com", "ben@example.com", "eve@example.com"


def act(b, task, action):
    appeals.act(b.loop, b.entry(task).id, action)
    refit(b.loop, force=True)
    b.sync(backlog=None)
    return b.entry(task)


@pytest.fixture
def settled(bench):
    """One tile that Ada has settled, and Eve is the expert."""
    b = bench(tiles=1, people=[ADA], quality={"overlap": 1})
    (task,) = b.queue(ADA)
    b.draw(task, ADA, np.eye(64, dtype=np.uint8))
    b.join(EVE)
    team.decide(b.loop, EVE, expert=True)
    return b, task


@pytest.mark.storage
def test_a_review_outlasts_a_refit_and_ends_with_the_experts_answer(settled):
    b, task = settled
    entry = act(b, task, appeals.review)
    assert (entry.stage, entry.doubt) == (Stage.REVIEW, Doubt.APPEALED)
    b.work({EVE: None})
    assert (b.entry(task).stage, b.label(task).source) == (Stage.SETTLED, Source.EXPERT)
    assert b.entry(task).answers == 2
    with pytest.raises(SyncError, match="Every expert has answered"):
        act(b, task, appeals.review)


def test_reopening_makes_an_experts_answer_one_vote(settled):
    b, task = settled
    act(b, task, appeals.review)
    b.work({EVE: None})
    assert act(b, task, appeals.reopen).stage == Stage.STALLED
    b.join(BEN)
    b.work({BEN: None})
    assert (b.entry(task).stage, b.entry(task).votes) == (Stage.SETTLED, 3)
    assert b.label(task).source == Source.MERGED


def test_new_gold_keeps_its_label_as_the_truth(settled):
    b, task = settled
    assert act(b, task, appeals.make_gold).role == Role.GOLD
    assert np.array_equal(b.label(task).value, np.eye(64))
    assert b.person(ADA).score is None  # She did not meet it as gold.
    with pytest.raises(SyncError, match="retire it first"):
        act(b, task, appeals.reopen)


def test_gold_without_a_label_needs_an_expert_to_draw_it(bench):
    b = bench(tiles=1, people=[EVE])
    (task,) = b.queue(EVE)
    with pytest.raises(SyncError, match="Name an expert"):
        act(b, task, appeals.make_gold)
    team.decide(b.loop, EVE, expert=True)
    act(b, task, appeals.make_gold)
    b.work({EVE: None})
    assert (b.entry(task).role, b.label(task).source) == (Role.GOLD, Source.EXPERT)


def test_retired_gold_leaves_the_scores_and_takes_peoples_answers(bench):
    b = bench(tiles=20, people=[ADA], gold=True, quality={"newcomer_gold": 1})
    wrong, right, *_ = (t for t in b.queue(ADA) if b.assignment(t).purpose == Purpose.GOLD)
    b.draw(wrong, ADA, np.eye(64, dtype=np.uint8))
    b.draw(right, ADA, b.truth(right))
    b.sync()
    assert b.person(ADA).score["tiles"] == 2
    assert act(b, wrong, appeals.retire_gold).role == Role.WORK
    assert (b.person(ADA).score["tiles"], b.person(ADA).score["k"]) == (1, 100)
    assert np.array_equal(b.label(wrong).value, np.eye(64))


def test_a_tile_that_people_passed_on_can_be_reopened_or_drawn_as_gold(bench):
    b = bench(tiles=1, people=[ADA], quality={"max_overlap": 1})
    (task,) = b.queue(ADA)
    b.channel.submit(task, ADA, [], skipped=True)
    b.join(BEN, EVE)
    team.decide(b.loop, EVE, expert=True)
    assert b.entry(task).stage == Stage.REVIEW
    assert act(b, task, appeals.reopen).stage == Stage.DOUBTFUL
    entry = act(b, task, appeals.make_gold)
    assert (entry.role, entry.stage) == (Role.GOLD, Stage.REVIEW)


def test_new_gold_is_gold_for_triage_too(bench):
    b = bench(tiles=4, people=[ADA], triage={"enabled": True}, quality={"overlap": 1})
    task = b.queue(ADA, "triage")[0]
    b.channel.submit(task, ADA, b.loop.kind.question("triage").to_result(np.ones((1, 1), np.uint8)))
    b.sync()
    b.sync()  # The queue for outlines is made once there are any.
    b.draw(outline := b.queue(ADA, b.question.name)[0], ADA, np.eye(64, dtype=np.uint8))
    b.sync()
    act(b, outline, appeals.make_gold)
    assert b.entry(task).role == Role.GOLD
    act(b, outline, appeals.retire_gold)
    assert b.entry(task).role == Role.WORK


def test_validation_cannot_become_gold(bench):
    b = bench(tiles=10, validation=0.2)
    with pytest.raises(SyncError, match="Only work"):
        appeals.act(b.loop, b.all(Entry, Entry.role == Role.VALIDATION)[0].id, appeals.make_gold)
