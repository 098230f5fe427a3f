"""One round of every kind of fault. `python -m benchmarks.faults` runs many, with training."""

import copy
from dataclasses import replace

import pytest
from sqlalchemy import insert, select

from campaign.schema import Answer, Assignment
from campaign.states import Delivery
from tests.support.faults import audit
from tests.support.faults.storm import weather


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    return weather(tmp_path_factory.mktemp("faults"), seed=0, workers=["sync"], side=1024)


def test_nothing_is_lost_or_doubled_and_labels_equal_a_rebuild(after):
    assert not {name: found for name, found in after.breaches().items() if found}
    assert not after.crashes
    sent = after.crowd.sent.values()
    assert any(each.edits for each in sent)
    assert any(each.skipped for each in sent)


def test_the_audit_sees_a_lost_answer_and_a_lost_edit(after):
    number, each = next(iter(after.crowd.sent.items()))
    assert audit.lost(after.loop, {0: each, number: replace(each, result=[{}])}) == [0, number]


def test_the_audit_sees_a_task_that_was_imported_twice(after):
    twin = next(task for task in after.tasks if task["annotations"])
    key = twin["data"]["key"]
    assert key in audit.doubled(after.loop, [*after.tasks, twin], [])
    unparked = twin | {"annotations": [], "is_labeled": False}
    assert key in audit.doubled(after.loop, [*after.tasks, unparked], [key.encode()] * 9)


def test_the_audit_sees_a_label_that_differs(after):
    labels = copy.deepcopy(after.labels)
    entry, gone = list(labels)[:2]
    labels[entry] = 1 - labels[entry]
    del labels[gone]
    assert sorted(audit.unlike(labels, after.rebuilt)) == sorted([entry, gone])


def test_the_audit_sees_rows_that_were_stored_twice(after):
    """Last, since it spoils the campaign."""
    with after.loop.campaign.session() as session:
        answer = session.execute(select(Answer.__table__)).mappings().first()
        session.execute(insert(Answer.__table__), {**answer, "id": 10**6, "revision": 99})
        theirs = select(Assignment.__table__).filter_by(id=answer["assignment_id"])
        again = {**session.execute(theirs).mappings().one(), "id": 10**6, "key": "again"}
        session.execute(insert(Assignment.__table__), again | {"delivery": Delivery.WAITING})
    assert int(answer["submission"]) in audit.stored_twice(after.loop)
    assert "again" in audit.doubled(after.loop, after.tasks, after.unawaited)
