"""examples/plugin, installed with pip, in campaigns on the in-memory channel."""

import subprocess
import sys

import numpy as np
import pytest

from campaign.schema import Entry
from campaign.states import Stage
from tests.support.manual import ROOT

ANN, BO = "ann@example.com", "bo@example.com"


@pytest.fixture(scope="module", autouse=True)
def _installed(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, ROOT / "examples" / "plugin"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield


@pytest.mark.parametrize(("name", "kept"), [("quorum", np.minimum), ("majority", np.maximum)])
def test_the_aggregator_that_is_named_makes_the_label(bench, name, kept):
    bench = bench(tiles=1, people=[ANN, BO], quality={"aggregator": name, "overlap": 2})
    first = np.pad(np.ones((20, 20), np.uint8), 22)
    second = np.roll(first, 3, axis=1)
    for mask in (first, second):
        person, task = next((who, task) for who in (ANN, BO) for task in bench.queue(who))
        bench.draw(task, person, mask)
        bench.sync()
    np.testing.assert_array_equal(bench.label(task).value, kept(first, second))


def test_the_strategy_that_is_named_orders_the_work(bench):
    bench = bench(
        tiles=40, people=[ANN], quality={"overlap": 1}, selection={"strategy": "most-change"}
    )
    bench.work({ANN: None}, rounds=1)
    assert bench.learn()
    fresh = sorted(bench.all(Entry, Entry.stage == Stage.FRESH), key=lambda entry: -entry.priority)
    shares = [bench.truth_of(entry).mean() for entry in fresh]
    assert shares[0] > shares[-1]
    assert shares == pytest.approx(sorted(shares, reverse=True), abs=0.01)
    assert [entry.difficulty for entry in fresh] == pytest.approx(shares, abs=0.02)
    refilled = {bench.entry(task).id for task in bench.queue(ANN)[2:]}
    assert refilled
    assert refilled <= {entry.id for entry in fresh[:10]}
