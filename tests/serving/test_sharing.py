"""Chunks shared through real Redis. Others take theirs while the one who asked is on its first."""

import multiprocessing
import os
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import update

from campaign import facts
from campaign.broker import REDIS_URL, redis_queue
from campaign.folder import Campaign
from campaign.schema import Entry
from campaign.states import Stage
from imagery.map_outputs import Output
from sync import rescore, sharing
from sync.kinds import kind_of
from sync.loop import Loop
from sync.maps import Mapping, campaign_maps, scenes_named
from sync.retrain import retrain
from terraloop.serving.job_queue import consume
from terraloop.serving.pulse import Worker
from tests.support.bench import Brightening, ScriptedLearner
from tests.support.databases import Redis
from tests.support.rasters import geotiff, pair

ROWS = 7
plain_predict = Brightening.predict


def uneven_predict(self, tiles):
    """Each window is another near its edges, as with a network, so that a wrong seam shows."""
    for found in plain_predict(self, tiles):
        slope = np.linspace(0.6, 1, len(found.valid), dtype=np.float32)[:, None]
        change = found.probability[1] * slope + 0.1 * (1 - slope)
        yield replace(found, probability=np.stack([1 - change, change]))


def others_queue(folder):
    campaign = Campaign(folder)
    loop = Loop(campaign, replace(kind_of(campaign), learner=ScriptedLearner()))
    worker, jobs = Worker(campaign, "chunks"), (Mapping, rescore.Scoring, rescore.Questioning)
    return sharing.helping(campaign, jobs, lambda _: loop, lambda j: worker.attempt(None, "", j))


def take(queue, count):
    return [queue.execute(queue.dequeue()) for _ in range(count)]


def worker_that_is_killed_in_its_third_chunk(folder):
    fates = iter([None, None, signal.SIGKILL])

    def predict(self, tiles):
        if fate := next(fates):
            os.kill(os.getpid(), fate)
        return uneven_predict(self, tiles)

    Brightening.predict = predict
    consume(others_queue(folder))


@pytest.fixture
def meanwhile(monkeypatch, redis_server):
    """Turns Redis on, and has something happen during the first chunk. Gives our own chunks."""

    def arrange(action, url=redis_server.url):
        ours, is_ours = [], [True]

        def predict(self, tiles):
            if is_ours:
                ours.append(is_ours.pop())
                if len(ours) == 1:
                    action()
                is_ours.append(True)
            return uneven_predict(self, tiles)

        monkeypatch.setenv(REDIS_URL, url)
        monkeypatch.setattr(Brightening, "predict", predict)
        return ours

    monkeypatch.setattr(Brightening, "predict", uneven_predict)
    return arrange


@pytest.fixture
def town(bench, tmp_path, rng, monkeypatch):
    monkeypatch.setattr(Brightening, "window", 96)
    *dates, truth = pair(rng, 480, objects=60)
    files = [geotiff(tmp_path / f"{n}.tif", np.moveaxis(x, -1, 0)) for n, x in enumerate(dates)]
    campaign = bench(files=[*files, None], imagery={"tile_size": 64}, people=["ann"])
    for task in campaign.queue("ann"):
        campaign.draw(task, "ann", truth[:60, :60].clip(0, 1) | np.eye(60, dtype=np.uint8))
    campaign.sync()
    assert retrain(campaign.loop, force=True)
    campaign.folder = campaign.loop.campaign.folder
    return campaign


def mapped(campaign, name):
    shutil.rmtree(campaign.loop.campaign.cache("maps"), ignore_errors=True)
    with campaign.session() as session:
        maps = campaign_maps(campaign.loop, session, scenes_named(session))
        Output(path := campaign.folder / name).save(maps)
    return path.read_bytes()


def test_a_shared_map_is_the_same_and_a_killed_workers_row_is_redone(town, meanwhile):
    worker = multiprocessing.get_context("spawn").Process(
        target=worker_that_is_killed_in_its_third_chunk, args=[town.folder], daemon=True
    )
    alone = mapped(town, "alone.tif")
    ours = meanwhile(lambda: (worker.start(), worker.join(120)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sharing, "PATIENCE", 0.1)  # Of a first chunk that lasts the worker's life.
        assert mapped(town, "shared.tif") == alone
    assert (worker.exitcode, len(ours)) == (-signal.SIGKILL, ROWS - 2)
    assert not list(town.loop.campaign.cache("chunks").iterdir())


def test_a_chunk_that_fails_elsewhere_or_whose_result_is_lost_is_done_here(town, meanwhile):
    def fail_then_lose():
        queue = others_queue(town.folder)
        (model := town.loop.campaign.model_path(1)).rename(aside := town.folder / "aside")
        assert take(queue, 1) == [False]
        aside.rename(model)
        assert take(queue, 2) == [True, True]
        next(town.loop.campaign.cache("chunks").iterdir()).unlink()

    alone, ours = mapped(town, "alone.tif"), meanwhile(fail_then_lose)
    assert (mapped(town, "shared.tif"), len(ours)) == (alone, ROWS - 1)


def test_a_map_is_finished_though_redis_dies(town, meanwhile):
    alone = mapped(town, "alone.tif")
    with Redis() as server:
        ours = meanwhile(server.stop, server.url)
        assert (mapped(town, "shared.tif"), len(ours)) == (alone, ROWS)


def test_shared_scoring_gives_the_same_order_and_leaves_nothing_queued(
    town, meanwhile, monkeypatch
):
    def scored():
        with town.session() as session:
            session.execute(update(Entry).values(ranking=0, priority=Entry.id, difficulty=0))
            facts.SERVED_RANKING.set(session, 0)
        town.loop.rng = np.random.default_rng(0)
        assert rescore.rescore(town.loop)
        fresh = town.all(Entry, Entry.stage == Stage.FRESH, Entry.ranking == 1)
        return {entry.id: (entry.priority, entry.difficulty) for entry in fresh}

    monkeypatch.setattr(rescore, "CHUNK", 8)
    monkeypatch.setattr(rescore, "monotonic", iter([0, 0, 0, 0, 99] * 2).__next__)
    alone, ours = scored(), meanwhile(lambda: take(others_queue(town.folder), 3))
    assert (scored(), len(alone), len(ours)) == (alone, 4 * 8, 1)
    assert len(redis_queue(town.loop.campaign, sharing.QUEUE)) == 0
