import pytest

from sync.channels.memory import MemoryChannel
from sync.kinds import kind_of
from sync.loop import Loop
from tests.commands.conftest import run  # noqa: F401


@pytest.fixture
def channel(monkeypatch):
    """What the commands reach in place of Label Studio."""
    channel = MemoryChannel()
    monkeypatch.setattr("terraloop.serving.connection.connect", lambda *_: channel)
    return channel


@pytest.fixture(autouse=True)
def _seeded(monkeypatch, rng):
    monkeypatch.setattr(Loop, "of", lambda campaign: Loop(campaign, kind_of(campaign), rng))
