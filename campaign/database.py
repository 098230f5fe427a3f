"""Connecting to a campaign's database, and bringing it up to this release's format."""

from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError

from campaign.errors import CampaignError

MIGRATIONS = Path(__file__).with_name("migrations")
FORMATS = sorted(path.stem[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def connect(path: Path) -> Engine:
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": 60})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # With a write-ahead log, serving images never waits for a job's write.
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON"
        )

    try:
        found = _format_of(engine)
    except DatabaseError as error:
        raise CampaignError(
            f"Cannot open {path}: {error.orig}. Restore it from a backup."
        ) from error
    if found is not None and found not in FORMATS:
        raise CampaignError(f"{path} is in the newer format {found}. Upgrade Terraloop.")
    if found != FORMATS[-1]:
        with FileLock(path.with_name(f".{path.name}.lock")):
            _migrate(engine)
    return engine


def _format_of(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _migrate(engine: Engine) -> None:
    from alembic import command, config

    with engine.begin() as connection:
        # Python's sqlite3 would otherwise commit each change of schema on its own.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
