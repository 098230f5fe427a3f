import os
import socket
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from flask import Flask
from hypothesis import settings
from sqlalchemy import Engine, event
from werkzeug.serving import make_server

from tests.support.databases import MariaDB, PostgreSQL, Redis

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


DATABASES = ["sqlite", "postgresql", "mariadb"]


def pytest_addoption(parser):
    parser.addoption("--database", choices=DATABASES, help="Run every bench on this one alone.")


def pytest_configure(config):
    config.addinivalue_line("markers", "storage: runs on each of the three databases")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("storage"):
        chosen = metafunc.config.getoption("database")
        metafunc.parametrize("database", [chosen] if chosen else DATABASES, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers stay in one process, and start first since they take longest."""
    items.sort(key=lambda item: "studio" not in item.path.parts)
    for item in items:
        shared = item.path.parent if item.path.parent.name == "attached" else item.path
        item.add_marker(pytest.mark.xdist_group(shared.stem))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not ours to ship."""
    if not os.environ.get("TERRALOOP_DATA"):
        pytest.skip("set TERRALOOP_DATA to the folder of real imagery and crowd answers")
    return Path(os.environ["TERRALOOP_DATA"]).resolve()


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(autouse=True)
def database(request, monkeypatch):
    """Gives the URL of a new, empty database each time it is called, or None for SQLite."""
    name = getattr(request, "param", request.config.getoption("database"))
    if name in (None, "sqlite"):
        yield lambda: None
        return
    server = request.getfixturevalue(name)
    monkeypatch.setattr("tests.support.bench.new_database", server.new_database)
    engines = set()

    def note(connection):
        engines.add(connection.engine)

    event.listen(Engine, "engine_connect", note)
    yield server.new_database
    event.remove(Engine, "engine_connect", note)
    for engine in engines:  # Or campaigns that were left open would use up the connections.
        engine.dispose()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def bench(tmp_path):
    """Makes a campaign on the in-memory channel."""
    from tests.support.bench import Bench

    return partial(Bench, tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _own_environment():
    """The tests never use a Label Studio, or settings, that the developer's shell names."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("LABEL_STUDIO_", "TERRALOOP_")) and name != "TERRALOOP_DATA":
                patch.delenv(name)
        # Embedding ahead would take a core from every test that starts the workers.
        patch.setenv("TERRALOOP_ASSIST__ENABLED", "false")
        yield


@pytest.fixture(scope="session")
def refusing_url():
    """A port of our own that accepts nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def served(tmp_path):
    """The URL at which a server of our own has the test's folder."""
    server = make_server("127.0.0.1", 0, Flask("files", "", tmp_path), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
