"""The loop's decisions about people. All annotators here are simulated."""

import numpy as np
import pytest
from sqlalchemy import delete, select, update

from campaign.schema import Answer, Entry, Label
from campaign.states import Doubt, Purpose, Role, Source, Stage, Staleness
from sync import holdout, intake, team
from sync.refit import refit
from sync.routing import LEFT_FOR_EACH
from sync.status import status
from tests.support.bench import CANNOT_TELL

EMPTY = np.zeros((64, 64), np.uint8)


def stripe(index):
    mask = EMPTY.copy()
    mask[:, 20 * index : 20 * index + 20] = 1
    return mask


def appoint(campaign, expert="eve"):
    campaign.channel.people.append(expert)
    team.welcome(campaign.loop, campaign.channel)
    team.decide(campaign.loop, expert, expert=True)
    campaign.sync()


def answers_in_labels(campaign, person):
    used = {answer for label in campaign.all(Label) for answer in label.answer_ids}
    return used & {
        a.id for a in campaign.all(Answer, Answer.annotator_id == campaign.person(person).id)
    }


@pytest.mark.parametrize("profile", ["blank", "paint_all", "random", "submit_only"])
def test_someone_who_does_not_try_is_paused_and_their_tiles_are_done_again(bench, profile):
    people = {"ann": "careful", "bo": "careful", "cheat": profile}
    campaign = bench(tiles=90, people=people, gold=True)
    campaign.work(people)
    assert [name for name in people if campaign.person(name).paused] == ["cheat"]
    assert [spec.owner for spec in campaign.channel.specs.values() if spec.paused] == ["cheat"]
    assert answers_in_labels(campaign, "cheat") == set()
    assert campaign.all(Entry, ~Entry.label.has()) == []


def test_the_admin_can_overrule_the_score_either_way(bench):
    people = {"ann": None, "cheat": "paint_all"}
    campaign = bench(tiles=90, people=people, gold=True)
    campaign.work(people, rounds=3)
    assert campaign.queue("cheat") == []

    team.decide(campaign.loop, "cheat", paused_by_admin=False)
    team.decide(campaign.loop, "ann", paused_by_admin=True)
    campaign.sync()
    assert campaign.queue("cheat")
    assert answers_in_labels(campaign, "cheat")
    assert campaign.queue("ann") == []
    assert answers_in_labels(campaign, "ann") == set()

    team.decide(campaign.loop, "cheat", paused_by_admin=None)
    campaign.sync()
    assert campaign.queue("cheat") == []


def test_newcomers_meet_more_gold_than_proven_people(bench):
    campaign = bench(tiles=240, people=["ann"], gold=True)
    met = {False: [], True: []}
    for _ in range(16):
        proven = campaign.person("ann").proven
        met[proven] += [
            campaign.assignment(t).purpose == Purpose.GOLD for t in campaign.queue("ann")
        ]
        campaign.work({"ann": None}, rounds=1)
    assert np.mean(met[False]) > 0.2 > np.mean(met[True]) > 0


def test_the_hardest_tiles_go_to_the_better_annotator_but_nobody_starves(bench):
    campaign = bench(tiles=45, quality={"overlap": 1}, imagery={"gold_share": 0})
    appoint(campaign, "best")
    campaign.join("new")
    hardest = max(campaign.all(Entry), key=lambda entry: entry.difficulty)
    assert campaign.entry(campaign.queue("best")[0]).id == hardest.id
    newcomers = [campaign.entry(task).difficulty for task in campaign.queue("new")]
    campaign.work({"best": None}, rounds=1)
    left = [campaign.entry(task).difficulty for task in campaign.queue("best")[:LEFT_FOR_EACH]]
    assert min(left) > max(newcomers)
    campaign.work({"new": None})
    assert len(campaign.all(Entry, ~Entry.label.has())) == len(campaign.queue("best"))


def test_another_person_is_asked_only_while_the_label_is_in_doubt(bench):
    people = {"ann": "expert", "bo": "expert", "cy": "expert"}
    campaign = bench(tiles=120, people=people, gold=True)
    campaign.work(people)
    votes = [entry.votes for entry in campaign.all(Entry, Entry.role == Role.WORK)]
    assert min(votes) == 1
    assert max(votes) > 1
    assert np.mean(votes) < 1.8


def test_an_untouched_prelabel_settles_nothing_and_the_next_person_draws_blind(bench):
    campaign = bench(tiles=8, training={"retrain_every": 1}, queues={"blind_share": 0})
    intake.add(
        campaign.loop, [campaign.before, campaign.after], labels=campaign.masks / "chip1.png"
    )
    campaign.learn()
    campaign.join("ann")
    campaign.join("bo")
    task = next(task for task in campaign.queue("ann") if task.offer.prelabel)
    campaign.channel.submit(task, "ann", task.offer.prelabel)
    campaign.sync()
    (second,) = campaign.queue("bo")
    assert campaign.entry(second).id == campaign.entry(task).id
    assert second.offer.prelabel == []


def disagree(campaign, people):
    for index, person in enumerate(people):
        (task,) = campaign.queue(person)
        campaign.draw(task, person, stripe(index) | stripe(3))
        campaign.sync()
    return task


def test_a_disputed_tile_goes_to_an_expert_whose_answer_is_final(bench):
    people = ["ann", "bo", "cy"]
    campaign = bench(tiles=1, people=people)
    task = disagree(campaign, people)
    assert campaign.entry(task).doubt == Doubt.DISPUTED
    with campaign.session() as session:
        assert any(
            "wait for review: 1" in note for note in status(session, campaign.loop.campaign).notes
        )

    appoint(campaign)
    (review,) = campaign.queue("eve")
    np.testing.assert_array_equal(campaign.prelabel(review), campaign.label(task).value)
    campaign.draw(review, "eve", stripe(1))
    campaign.sync()
    assert (campaign.label(task).source, campaign.entry(task).stage) == (
        Source.EXPERT,
        Stage.SETTLED,
    )
    np.testing.assert_array_equal(campaign.label(task).value, stripe(1))
    # With no gold, the review is what people are scored on.
    assert campaign.person("bo").score["iou"] > 0.8 > campaign.person("ann").score["iou"]


@pytest.mark.storage
def test_what_an_expert_answered_before_being_one_is_not_a_review(bench):
    people = ["ann", "bo", "cy"]
    campaign = bench(tiles=1, people=people)
    task = disagree(campaign, people)
    team.decide(campaign.loop, "ann", expert=True)
    campaign.sync()
    assert campaign.label(task).source == Source.MERGED
    campaign.channel.submit(campaign.queue("ann")[0], "ann", [], skipped=True)
    campaign.sync()
    assert campaign.queue("ann") == []

    team.decide(campaign.loop, "bo", expert=True)
    campaign.sync()
    campaign.draw(campaign.queue("bo")[0], "bo", stripe(0))
    campaign.sync()
    team.decide(campaign.loop, "bo", expert=False)
    campaign.sync()
    assert campaign.label(task).source == Source.EXPERT
    np.testing.assert_array_equal(campaign.label(task).value, stripe(0))


def test_a_tile_that_nobody_can_tell_goes_to_an_expert_and_may_stay_unlabelled(bench):
    people = ["ann", "bo", "cy", "di"]
    campaign = bench(tiles=1, people=people)
    for person in people[:3]:
        (task,) = campaign.queue(person)
        campaign.channel.submit(task, person, CANNOT_TELL)
        campaign.sync()
    assert (campaign.entry(task).doubt, campaign.queue("di")) == (Doubt.UNCLEAR, [])
    appoint(campaign)
    campaign.channel.submit(campaign.queue("eve")[0], "eve", CANNOT_TELL)
    campaign.sync()
    assert (campaign.entry(task).stage, campaign.label(task)) == (Stage.SETTLED, None)


def test_a_random_share_is_audited(bench):
    campaign = bench(tiles=80, people=["ann"], quality={"overlap": 1, "audit_share": 0.25})
    campaign.work({"ann": None})
    audited = {entry.id for entry in campaign.all(Entry, Entry.doubt == Doubt.AUDIT)}
    assert 10 <= len(audited) <= 30
    appoint(campaign)
    assert {campaign.entry(task).id for task in campaign.queue("eve")} <= audited
    assert campaign.queue("eve")


def test_a_label_that_a_validated_model_contradicts_goes_to_review(bench):
    campaign = bench(tiles=60, people=["ann"], validation=0.15, quality={"overlap": 1})
    wrong = next(t for t in campaign.queue("ann") if campaign.entry(t).role == Role.WORK)
    campaign.draw(wrong, "ann", EMPTY)
    campaign.work({"ann": None})
    campaign.learn()
    flagged = campaign.all(Entry, Entry.stage == Stage.REVIEW)
    assert [(e.id, e.doubt) for e in flagged] == [(campaign.entry(wrong).id, Doubt.CONTRADICTED)]


def test_a_campaign_without_gold_gets_it_from_its_expert_and_asks_for_more(bench):
    campaign = bench(tiles=160, people=["ann"])
    appoint(campaign)
    campaign.work({"eve": None}, rounds=2)

    def gold():
        return campaign.all(Entry, Entry.role == Role.GOLD, Entry.label.has())

    assert len(gold()) == 10
    campaign.work({"ann": None, "eve": None}, rounds=5)
    assert len(gold()) > 10
    assert campaign.person("ann").proven
    with campaign.session() as session:
        trained = {entry.id for entry in holdout.trainable(session, campaign.question)}
    assert trained.isdisjoint(entry.id for entry in gold())


def test_tiles_set_aside_for_an_expert_return_when_there_is_none(bench):
    campaign = bench(tiles=60, people=["ann"])
    appoint(campaign)
    assert campaign.all(Entry, Entry.role == Role.GOLD)
    team.decide(campaign.loop, "eve", expert=False)
    campaign.sync()
    assert campaign.all(Entry, Entry.role == Role.GOLD) == []


def test_a_tile_that_becomes_gold_does_not_score_those_who_have_seen_it(bench):
    campaign = bench(tiles=10, people=["ann"], quality={"overlap": 1})
    campaign.work({"ann": None})
    intake.add(campaign.loop, [campaign.before, campaign.after], gold=campaign.masks)
    campaign.sync()
    assert campaign.person("ann").score is None
    with campaign.session() as session:
        assert len(holdout.trainable(session, campaign.question)) == 8


@pytest.mark.parametrize("aggregator", ["pooled", "majority", "em", "staple"])
def test_after_a_refit_labels_equal_a_rebuild_from_the_answers(bench, aggregator):
    people = {"ann": "careful", "bo": "careful", "cy": "careless"}
    campaign = bench(tiles=24, people=people, gold=True, quality={"aggregator": aggregator})
    campaign.work(people, rounds=2)
    refit(campaign.loop)
    campaign.work(people)

    def labels_after_refit():
        refit(campaign.loop, force=True)
        campaign.sync(backlog=None)
        with campaign.session() as session:
            return {
                x.entry_id: (x.value.tobytes(), x.confidence)
                for x in session.scalars(select(Label))
            }

    kept = labels_after_refit()
    with campaign.session() as session:
        session.execute(delete(Label).where(Label.source == Source.MERGED))
        session.execute(update(Entry).values(staleness=Staleness.URGENT))
    assert labels_after_refit() == kept


def test_status_shows_warning_signs_with_their_evidence(bench):
    people = {"ann": "careful", "bo": "careful", "idle": "blank"}
    campaign = bench(tiles=30, people=people, quality={"overlap": 3})
    campaign.work(people)
    with campaign.session() as session:
        signs = {
            p.email: p.warning_signs
            for p in status(session, campaign.loop.campaign).annotators
            if p.warning_signs
        }
    assert list(signs) == ["idle"]
    assert "30 of 30 masks are blank" in signs["idle"][0].evidence


def test_status_says_when_gold_runs_out(bench):
    campaign = bench(tiles=40, people=["ann"], gold=True, imagery={"gold_share": 0.08})

    def is_said():
        with campaign.session() as session:
            return any(
                "no gold left" in note for note in status(session, campaign.loop.campaign).notes
            )

    assert not is_said()
    campaign.work({"ann": None})
    assert is_said()
