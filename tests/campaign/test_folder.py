import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from campaign import facts
from campaign.activity import Base
from campaign.errors import CampaignError
from campaign.folder import Campaign
from campaign.settings import Section, Settings
from tests.support.formats import contents


@pytest.fixture
def campaign(tmp_path):
    return Campaign.create(tmp_path / "my campaign?%", Settings(kind="change"))


def test_the_migrations_build_exactly_the_schema(campaign):
    with campaign.session() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Base.metadata) == []


def test_uncommenting_every_setting_changes_nothing(campaign):
    path = campaign.folder / "terraloop.toml"
    text, count = re.subn(r"(?m)^# (\w+ = )", r"\1", path.read_text())
    assert count > 15
    path.write_text(text.replace("\n", "\r\n"), "utf-8-sig")
    assert Campaign(campaign.folder).settings == campaign.settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[queues]\ndeep = 3", "queues.deep: no such setting"),
        ("[queues]\ndepth = 0", "queues.depth: Input should be greater"),
        ("[queues\n", "is not TOML"),
    ],
)
def test_a_bad_setting_is_named(campaign, text, message):
    (campaign.folder / "terraloop.toml").write_text(f'kind = "change"\n{text}')
    with pytest.raises(CampaignError, match=message):
        Campaign(campaign.folder)


def test_the_environment_overrides_one_setting_and_leaves_its_neighbours(campaign, monkeypatch):
    (campaign.folder / "terraloop.toml").write_text('kind = "change"\n[queues]\nidle_minutes = 5')
    monkeypatch.setenv("TERRALOOP_QUEUES__DEPTH", "4")
    queues = Campaign(campaign.folder).settings.queues
    assert (queues.depth, queues.idle_minutes) == (4, 5)


def test_secrets_are_private_and_differ_between_campaigns(campaign, tmp_path):
    other = Campaign.create(tmp_path / "other", Settings(kind="change"))
    assert campaign.secrets.signing_key != other.secrets.signing_key
    assert campaign.private.stat().st_mode & 0o077 == 0
    assert campaign.secrets.studio_token not in repr(campaign.secrets)


def test_a_campaign_is_never_made_over_another(campaign):
    with pytest.raises(CampaignError, match="already"):
        Campaign.create(campaign.folder, Settings(kind="change"))


def test_a_lost_database_is_not_silently_replaced(campaign):
    (campaign.folder / "campaign.db").unlink()
    with pytest.raises(CampaignError, match="backup"):
        Campaign(campaign.folder)


def test_a_newer_format_is_refused(campaign):
    with sqlite3.connect(campaign.folder / "campaign.db") as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(CampaignError, match="Upgrade Terraloop"):
        Campaign(campaign.folder)


def test_every_setting_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    for section, value in Settings(kind="change"):
        names = (
            [f"{section}.{name}" for name, _ in value] if isinstance(value, Section) else [section]
        )
        assert [name for name in names if f"`{name}`" not in manual] == []


def test_an_emptied_database_is_not_taken_for_a_new_one(campaign):
    campaign.close()
    (campaign.folder / "campaign.db").write_bytes(b"")
    with pytest.raises(CampaignError, match="holds no campaign"):
        Campaign(campaign.folder)


def test_a_full_disk_is_one_clear_error_and_stores_no_part_of_a_step(campaign):
    def overfill():
        with campaign.session() as session:
            session.connection().exec_driver_sql("PRAGMA max_page_count = 100")
            facts.RANKING.set(session, 1)
            facts.BACKEND_URL.set(session, "x" * 10**6)

    with pytest.raises(CampaignError, match=r"disk is full.*free disk space"):
        overfill()
    with campaign.session() as session:
        assert facts.RANKING.get(session) == 0


def test_the_manuals_backup_of_a_file_in_use_restores_it(campaign, tmp_path):
    file = campaign.folder / "campaign.db"
    with campaign.session() as session:
        facts.RANKING.set(session, 1)
    before = contents(campaign)
    with campaign.session() as session, closing(sqlite3.connect(file)) as database:
        facts.RANKING.set(session, 2)
        database.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    campaign.close()
    (tmp_path / "backup.db").replace(file)
    assert contents(Campaign(campaign.folder)) == before
