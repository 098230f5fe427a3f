"""Every release opens a campaign of every earlier format, whole."""

from dataclasses import replace

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from campaign import moving
from campaign.database import FORMATS
from campaign.folder import Campaign
from campaign.schema import Answer, Base, Entry, Label, Version
from campaign.states import Outcome, Role, Source, Stage
from sync.channels.memory import MemoryChannel
from sync.export import export
from sync.kinds import kind_of
from sync.loop import Loop
from sync.retrain import retrain
from tests.support.bench import Bench, ScriptedLearner
from tests.support.formats import PEOPLE, contents, unpack

pytestmark = [pytest.mark.storage, pytest.mark.parametrize("name", FORMATS)]


class Resumed(Bench):
    def __init__(self, campaign):
        kind = replace(kind_of(campaign), learner=ScriptedLearner())
        self.loop = Loop(campaign, kind, np.random.default_rng(0))
        self.session, self.question, self.channel = campaign.session, kind.learned, MemoryChannel()
        self.masks = campaign.folder / "imagery" / "label"
        self.join(*PEOPLE)


def test_an_old_campaign_opens_whole_and_goes_on(name, database, tmp_path):
    expected = unpack(name, tmp_path / "old")
    if url := database():
        moving.to_server(Campaign(tmp_path / "old"), url)
    campaign = Campaign(tmp_path / "old")
    with campaign.session() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Base.metadata) == []
    # A migration may add tables and columns. One that changes any must translate `expected` here.
    found = contents(campaign)
    for table, rows in expected.items():
        assert [{c: row[c] for c in rows[0]} for row in found[table]] == rows

    bench = Resumed(campaign)
    answers = bench.all(Answer)
    assert {a.outcome for a in answers} == set(Outcome) - {Outcome.UNREADABLE}
    assert {a.outcome for a in answers if a.revision == 2} == {Outcome.ANSWERED, Outcome.DELETED}
    assert {label.source for label in bench.all(Label)} == set(Source) - {Source.TRIAGE}
    assert {entry.role for entry in bench.all(Entry)} == set(Role)
    assert bench.all(Entry, Entry.stage == Stage.FRESH)

    assert not bench.work(dict.fromkeys(PEOPLE))
    assert {entry.stage for entry in bench.all(Entry)} == {Stage.SETTLED}
    assert len(bench.all(Answer)) > len(answers)
    (before,) = bench.all(Version)
    after = retrain(bench.loop, force=True)
    assert (after.id, after.started_from) == (2, 1)
    assert after.training_tiles > before.training_tiles
    export(bench.loop, tmp_path / "out")
    assert len(list(tmp_path.glob("out/train/label/*"))) == after.training_tiles
