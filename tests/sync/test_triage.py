import csv
from collections import Counter

import numpy as np
import pytest

from campaign.schema import Entry, Label, Signature
from campaign.states import Role, Source, Stage
from imagery.features import write_features
from ml_backend.relevance.assessment import Scores, held_out, unseen_relevant
from ml_backend.relevance.classifier import CLASSIFIERS, UNSEEN, Pool
from ml_backend.relevance.series import seeds
from ml_backend.selection.clusters import Clusters
from sync.triage import report
from sync.triage.looking import look
from terraloop.simulation.plans import changed
from tests.support.rasters import pair, picture

ON = {"enabled": True}


def judge(campaign, task, person="ann", verdict=None, **options):
    verdict = campaign.truth(task).any() if verdict is None else verdict
    result = campaign.loop.kind.question("triage").to_result(np.uint8(verdict))
    return campaign.channel.submit(task, person, result, **options)


def sift(campaign, views, person="ann", verdict=None):
    found = []
    while len(found) < views and (waiting := campaign.queue(person, "triage")):
        judge(campaign, waiting[0], person, verdict)
        found.append(bool(campaign.truth(waiting[0]).any()))
        campaign.sync()
    return found


def stages(campaign):
    return Counter(entry.stage for entry in campaign.all(Entry, Entry.question == "outline"))


def switch(campaign, **triage):
    campaign.loop.campaign.settings = changed(campaign.loop.settings, triage=triage)
    campaign.sync()


@pytest.fixture
def decoys(tmp_path, rng):
    """A tile in five has a bright square that matters. Two have a larger dark one."""
    for index in range(100):
        before, after, mask = pair(rng, objects=int(index % 5 == 0))
        if index % 5 > 2:
            after[5:50, 5:50] = 0
        for part, pixels in zip(("A", "B", "label"), (before, after, mask), strict=True):
            picture(tmp_path / part / f"={index}.png", pixels)
    return [tmp_path / part for part in ("A", "B", "label")]


def test_only_relevant_tiles_are_outlined_and_the_rest_are_labelled_empty(bench):
    campaign = bench(tiles=12, people=["ann", "bo"], triage=ON, queues={"depth": 3})
    assert not campaign.queue("ann", "outline")
    sift(campaign, 12), sift(campaign, 12, "bo")
    assert stages(campaign) == {Stage.FRESH: 9, Stage.SETTLED: 3}
    assert [campaign.truth(task).any() for task in campaign.queue("ann", "outline")] == [True] * 3
    assert len(campaign.all(Label, Label.source == Source.TRIAGE)) == 3


@pytest.mark.storage
def test_a_verdict_that_is_corrected_takes_its_empty_label_back(bench):
    campaign = bench(tiles=4, people=["ann"], triage=ON)
    task = campaign.queue("ann", "triage")[0]
    first = judge(campaign, task, verdict=False)
    campaign.sync()
    assert stages(campaign) == {Stage.HELD: 3, Stage.SETTLED: 1}
    judge(campaign, task, verdict=True, editing=first)
    campaign.sync()
    assert stages(campaign) == {Stage.HELD: 3, Stage.FRESH: 1}
    assert not campaign.all(Label, Label.source == Source.TRIAGE)


def test_a_tile_that_nobody_can_judge_or_that_the_model_contradicts_is_outlined(bench):
    campaign = bench(tiles=60, people=["ann"], triage=ON, validation=0.3, quality={"overlap": 1})
    campaign.channel.submit(unclear := campaign.queue("ann", "triage")[0], "ann", [])
    campaign.sync()
    twin = Entry.tile_id == campaign.entry(unclear).tile_id, Entry.question == "outline"
    assert campaign.all(Entry, *twin)[0].stage == Stage.FRESH
    sift(campaign, 20, verdict=False), sift(campaign, 6, verdict=True)
    while tasks := campaign.queue("ann", "outline"):
        campaign.draw(tasks[0], "ann", campaign.truth(tasks[0]))
        campaign.sync()
    assert campaign.learn()
    switch(campaign, series="D1")
    reopened = campaign.all(Entry, Entry.is_reopened)
    assert {(e.stage, campaign.truth_of(e).any()) for e in reopened} == {(Stage.FRESH, True)}


def test_validation_is_not_sifted(bench):
    campaign = bench(people=["ann"], triage=ON, validation=0.2)
    assert {campaign.entry(task).role for task in campaign.queue("ann", "outline")} == {
        Role.VALIDATION
    }


@pytest.mark.storage
def test_triage_can_be_turned_on_and_off_midway_and_can_stop_short_of_outlines(bench):
    campaign = bench(tiles=20, people=["ann"], quality={"overlap": 1})
    campaign.work({"ann": None}, rounds=1, at_most=4)
    switch(campaign, enabled=True, outline=False)
    assert len(sift(campaign, 99)) == 16
    assert not campaign.queue("ann")
    held = stages(campaign)[Stage.HELD]
    switch(campaign, enabled=False)
    assert stages(campaign)[Stage.FRESH] == held > 0
    assert campaign.queue("ann", "outline")


def test_someone_who_always_presses_one_key_is_paused_by_gold(bench):
    campaign = bench(
        tiles=150, people=["ann", "bo"], triage=ON, gold=True, quality={"newcomer_gold": 0.6}
    )
    sift(campaign, 70, verdict=False), sift(campaign, 30, "bo")
    assert (campaign.person("ann").paused, campaign.person("bo").paused) == (True, False)
    empty = campaign.all(Entry, Entry.label.has(Label.source == Source.TRIAGE))
    assert not any(campaign.truth_of(entry).any() for entry in empty)


def test_the_classifier_learns_to_pass_over_larger_change_that_does_not_matter(
    bench, decoys, tmp_path
):
    campaign = bench(files=decoys, people=["ann"], triage=ON, queues={"depth": 3})
    assert not look(campaign.loop, 60)
    assert all(signature.looks for signature in campaign.all(Signature))
    assert sum(sift(campaign, 32)) == 20
    found = report.report(campaign.loop)
    assert (found.seen, found.relevant, found.left, found.scores.recall) == (32, 20, 68, 1)
    assert found.relevant_unseen.low == 0
    write_features(tmp_path / "tiles.csv", report.listed(campaign.loop))
    rows = list(csv.DictReader((tmp_path / "tiles.csv").read_text().splitlines()))
    assert [row["verdict"] for row in rows] == ["Relevant"] * 20 + [""] * 68 + ["Not relevant"] * 12
    assert rows[0]["tile"].startswith("'=")


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_each_classifier_ranks_and_its_estimate_of_the_unseen_holds(rng, classifier):
    truth = rng.random(600) < 0.3
    features = rng.normal(size=(600, 6)) + 1.2 * truth[:, None]
    pool = Pool.of(features, rng.random(600), [(n, 0, 0) for n in range(600)])
    verdicts = np.where(np.arange(600) < 200, truth, UNSEEN).astype(np.int8)
    chances = held_out(pool, verdicts, classifier)
    assert Scores.of(chances[200:] >= 0.5, truth[200:]).f_beta["1"] > 0.7
    unseen = unseen_relevant(chances, verdicts, np.ones(600))
    assert unseen.low <= truth[200:].sum() <= unseen.high < unseen.low + 80


def test_scores_are_the_papers():
    scores = Scores.of(np.array([1, 1, 0, 0, 0], bool), np.array([1, 0, 1, 1, 0], bool))
    assert (scores.precision, scores.recall, scores.accuracy) == pytest.approx(
        (1 / 2, 1 / 3, 2 / 5)
    )
    assert scores.f_beta == pytest.approx({"0.1": 0.4975, "1": 0.4, "10": 0.3344}, abs=1e-4)


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ("A1", [0]),
        ("B2", [0, 1, 2, 17, 18, 19]),
        ("C2", [0, 1, 10, 11]),
        ("F1", [0, 10, 19]),
        ("E1", [0, 1, 2, 10]),
    ],
)
def test_a_series_is_the_ends_of_the_ranking_and_each_clusters_most_typical(series, expected):
    assert seeds(series, -np.arange(20.0), Clusters(*np.divmod(np.arange(20), 10))) == expected
