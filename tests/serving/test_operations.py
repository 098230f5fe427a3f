import os
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import rasterio
from flask import Flask
from prometheus_client.parser import text_string_to_metric_families

from campaign import facts
from campaign.broker import REDIS_URL, check_redis, redis_queue
from campaign.errors import CampaignError
from campaign.files import write_whole
from campaign.folder import Campaign
from campaign.schema import Version
from campaign.settings import Settings
from imagery.ahead import ahead
from sync import versions
from sync.errors import SyncError
from sync.loop import Loop
from sync.retrain import retrain
from terraloop.errors import UsageError
from terraloop.serving import caches, metrics
from terraloop.serving.job_queue import JobQueue
from terraloop.serving.pulse import Worker, check_health, pulses
from tests.support.databases import PostgreSQL, Redis
from tests.support.servers import eventually

ANN = {"ann": None}


@pytest.fixture
def home(tmp_path):
    return Campaign.create(tmp_path / "home", Settings(kind="change"))


def fail():
    raise SyncError("No luck.")


def scraper(campaign):
    app = Flask("scraped")
    app.register_blueprint(metrics.create_blueprint(campaign))
    client, token = app.test_client(), (campaign.private / "metrics-token").read_text()

    def scrape():
        text = client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
        return {
            " ".join(
                [sample.name.removeprefix("terraloop_"), *sample.labels.values()]
            ): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.labels.pop("project", "") == ""
        }

    return client, scrape


@pytest.mark.storage
def test_metrics_need_their_token_and_tell_of_the_pool_the_team_and_the_workers(bench):
    campaign = bench(tiles=12, people=ANN, quality={"overlap": 1})
    campaign.work(ANN, rounds=1, at_most=4)
    home, (client, scrape) = campaign.loop.campaign, scraper(campaign.loop.campaign)
    worker = Worker(home, "sync")
    assert [worker.attempt(home, "sync", job) for job in (int, int, fail)] == [True, True, False]
    with pytest.raises(UsageError, match="No sync worker"):
        check_health(home, ["sync"])
    worker.start_beating()
    (pulse,) = eventually(lambda: pulses(home))
    check_health(home, ["sync"])
    JobQueue(home, "training").wake("learn", 0)
    for headers in ({}, {"Authorization": "Bearer é"}):
        assert client.get("/metrics", headers=headers).status_code == 401
    expected = {
        f"entries {campaign.question.name} work settled": 4,
        f"entries {campaign.question.name} work fresh": 8,
        "last_answer": 4,
        "waiting_tasks": 8,
        "annotators working": 1,
        "job_failing sync": 1,
        f"job_runs_total success sync {pulse.name}": 2,
        "workers sync": 1,
        "workers training": 0,
        "queued_jobs training": 1,
        "request_seconds_count metrics.metrics 401": 2,
    }
    found = scrape()
    assert {name: found.get(name) for name in expected} == expected


def test_a_worker_and_the_metrics_outlast_the_database_and_redis(tmp_path, monkeypatch, caplog):
    with PostgreSQL() as database, Redis() as redis:
        monkeypatch.setenv(REDIS_URL, redis.url)
        home = Campaign.create(tmp_path, Settings(kind="change"), database.new_database())
        worker, jobs, (_, scrape) = Worker(home, "sync"), JobQueue(home, "sync"), scraper(home)
        for is_up, switch in enumerate(["stop", "start"]):
            for server in (database, redis):
                getattr(server, switch)()
            assert not worker.attempt(home, "sync", fail)
            for _ in range(3):
                jobs.wake("sync", 7)
            found = scrape()
            readable = [found[f"readable {part}"] for part in ("database", "queues", "folder")]
            assert readable == [is_up, is_up, 1]
        assert (found["queued_jobs sync"], found["job_failing sync"]) == (1, 1)
        assert "Cannot wake the sync worker" in caplog.text
        home.close()


@pytest.mark.storage
def test_two_workers_that_are_woken_at_once_train_one_version(bench):
    campaign = bench(people=ANN)
    campaign.work(ANN, rounds=1)
    folder, together = campaign.loop.campaign.folder, threading.Barrier(2)

    def learn(_):
        with closing(Campaign(folder)) as own:
            together.wait()
            return retrain(Loop(own, campaign.loop.kind))

    with ThreadPoolExecutor(2) as pool:
        trained = list(pool.map(learn, range(2)))
    assert (trained.count(None), len(campaign.lessons), len(campaign.all(Version))) == (1, 1, 1)


def test_a_wrong_redis_url_is_refused_without_showing_its_password(home, monkeypatch, redis_server):
    for url in (f"redis://:open-sesame@127.0.0.1:{redis_server.port}", "http://:open-sesame@x"):
        monkeypatch.setenv(REDIS_URL, url)
        with pytest.raises(CampaignError, match=REDIS_URL) as refusal:
            check_redis(home)
        assert "sesame" not in str(refusal.value)


def test_a_message_that_we_did_not_sign_is_never_unpickled(home, monkeypatch, redis_server):
    monkeypatch.setenv(REDIS_URL, redis_server.url)
    queue = redis_queue(home, "sync")
    queue.storage.enqueue(pickle.dumps("from: a stranger"))
    with pytest.raises(ValueError, match="Signature"):
        queue.dequeue()


def test_the_caches_lose_their_oldest_files_and_what_was_abandoned(home, monkeypatch):
    monkeypatch.setattr(caches, "MOST_BYTES", 2 * caches.BLOCK)
    hours_old = {
        home.cache("embeddings", "new"): 0,
        home.cache("objects", "model", "older"): 2,
        home.cache("chunks", "awaited.npz"): 0,
        home.model_path(1): 9,
        home.cache("console", "oldest"): 3,
        home.cache("chunks", "abandoned.npz"): 1.5,
        home.model_path(2).with_suffix(".partial"): 1.5,
    }
    for path, hours in hours_old.items():
        write_whole(path, b"x")
        os.utime(path, (time.time() - 3600 * hours,) * 2)
    caches.tidy(home)
    assert [path.exists() for path in hours_old] == [True] * 4 + [False] * 3


def test_old_weights_go_but_not_those_that_are_needed(bench, tmp_path):
    campaign = bench(people=ANN, training={"versions_kept": 2})
    campaign.work(ANN, rounds=1)
    loop = campaign.loop
    for number in range(1, 11):
        retrain(loop, force=True)
        with campaign.session() as session:
            facts.BEST_VERSION.set(session, min(number, 3))
            if number == 5:
                session.get(Version, 5).imported_from = "theirs.safetensors"
    kept = [number for number in range(1, 11) if loop.campaign.model_path(number).exists()]
    assert (kept, len(campaign.all(Version))) == ([1, 3, 5, 7, 8, 9, 10], 10)
    assert [versions.roll_back(loop) for _ in range(3)] == [9, 8, 7]
    for use in (
        lambda: versions.roll_back(loop),
        lambda: versions.promote(loop, 6),
        lambda: versions.compare(loop, 6, None),
        lambda: versions.export_file(loop, 6, tmp_path / "out"),
    ):
        with pytest.raises(SyncError, match=r"version 6 are gone.*versions_kept"):
            use()


def test_reading_ahead_in_a_job_keeps_gdals_options():
    def job():
        with rasterio.Env(GDAL_HTTP_MAX_RETRY="3"):
            found.extend(ahead(map(rasterio.env.get_gdal_config, ["GDAL_HTTP_MAX_RETRY"])))

    found, thread = [], threading.Thread(target=job)
    thread.start()
    thread.join()
    assert found == [3]
