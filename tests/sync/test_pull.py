import numpy as np
import pytest

from campaign.schema import Answer
from campaign.states import Outcome, Stage
from tests.support.bench import CANNOT_TELL

EMPTY = np.zeros((64, 64), np.uint8)
LEFT, TOP = EMPTY.copy(), EMPTY.copy()
LEFT[:, :20] = TOP[:20] = 1


@pytest.fixture
def campaign(bench):
    return bench(people=["ann", "bo"], quality={"overlap": 1})


def history(campaign):
    return [(a.revision, a.outcome, a.counts) for a in campaign.all(Answer)]


def test_an_answer_becomes_a_label_once_however_often_we_sync(campaign):
    task = campaign.queue("ann")[0]
    campaign.draw(task, "ann", LEFT)
    assert [campaign.sync(), campaign.sync()] == [1, 0]
    np.testing.assert_array_equal(campaign.label(task).value, LEFT)
    assert campaign.entry(task).stage == Stage.SETTLED


def test_an_edit_is_a_revision_and_the_label_follows(campaign):
    task = campaign.queue("ann")[0]
    submission = campaign.draw(task, "ann", LEFT)
    campaign.sync()
    campaign.draw(task, "ann", TOP, editing=submission)
    campaign.sync()
    assert history(campaign) == [(1, Outcome.ANSWERED, False), (2, Outcome.ANSWERED, True)]
    np.testing.assert_array_equal(campaign.label(task).value, TOP)


def test_a_deletion_reopens_the_tile_and_keeps_the_record(campaign):
    task = campaign.queue("ann")[0]
    submission = campaign.draw(task, "ann", LEFT)
    campaign.sync()
    campaign.channel.delete(task, submission)
    campaign.sync()
    assert history(campaign) == [(1, Outcome.ANSWERED, False), (2, Outcome.DELETED, False)]
    assert campaign.label(task) is None
    assert campaign.queue("ann")[0] is task
    with campaign.session() as session:
        assert session.get(Answer, 1).result == campaign.question.to_result(LEFT)


def test_submitting_twice_counts_once_and_the_last_wins_until_it_is_deleted(campaign):
    task = campaign.queue("ann")[0]
    campaign.draw(task, "ann", LEFT)
    second = campaign.draw(task, "ann", TOP)
    campaign.channel.submit(task, "ann", [], skipped=True)
    campaign.sync()
    assert len(campaign.label(task).answer_ids) == 1
    np.testing.assert_array_equal(campaign.label(task).value, TOP)
    campaign.channel.delete(task, second)
    campaign.sync()
    np.testing.assert_array_equal(campaign.label(task).value, LEFT)


@pytest.mark.parametrize(
    ("result", "skipped", "outcome"),
    [
        (None, True, Outcome.SKIPPED),
        (CANNOT_TELL, False, Outcome.CANNOT_TELL),
        (
            [{"type": "brushlabels", "value": {"rle": [1], "brushlabels": ["Changed"]}}],
            False,
            Outcome.UNREADABLE,
        ),
    ],
)
def test_a_pass_is_no_vote_and_the_tile_goes_to_someone_else(campaign, result, skipped, outcome):
    task = campaign.queue("ann")[0]
    # A skip carries whatever was on the canvas.
    campaign.channel.submit(
        task, "ann", result or campaign.question.to_result(LEFT), skipped=skipped
    )
    campaign.sync()
    assert history(campaign) == [(1, outcome, True)]
    assert campaign.label(task) is None
    campaign.work({"ann": None, "bo": None})
    (answer,) = campaign.all(Answer, Answer.id.in_(campaign.label(task).answer_ids))
    assert answer.annotator_id == campaign.person("bo").id


def test_an_answer_in_another_persons_queue_is_its_authors(campaign):
    campaign.draw(campaign.queue("ann")[0], "bo", LEFT)
    campaign.sync()
    assert [answer.annotator_id for answer in campaign.all(Answer)] == [campaign.person("bo").id]


def test_a_deleted_task_gives_its_tile_back(campaign):
    task = campaign.queue("ann")[0]
    for tasks in campaign.channel.queues.values():
        tasks.pop(task.offer.key, None)
    campaign.work({"ann": None, "bo": None})
    assert campaign.label(task) is not None


def test_a_task_that_someone_closed_gives_its_tile_back(campaign):
    task = campaign.queue("ann")[0]
    task.withdrawn = True
    campaign.work({"ann": None, "bo": None})
    assert campaign.label(task) is not None


def test_a_lost_queue_is_rebuilt_and_its_answers_are_kept(campaign):
    task = campaign.queue("ann")[0]
    campaign.draw(task, "ann", LEFT)
    campaign.sync()
    campaign.channel.queues.clear()
    campaign.sync()
    assert len(campaign.queue("ann")) == 10
    np.testing.assert_array_equal(campaign.label(task).value, LEFT)
