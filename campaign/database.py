"""A campaign's database, in a file or on a server, and bringing it up to this release's format."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.orm import Session, sessionmaker
from sqlalchemy.schema import CreateSchema

from campaign import activity, facts  # noqa: F401 - so that the metadata holds activity's tables.
from campaign.errors import CampaignError
from campaign.locks import ServerLock, ServerLocks
from campaign.servers import PATIENCE, URL_VARIABLE, Server

MIGRATIONS = Path(__file__).with_name("migrations")
FORMATS = sorted(path.stem[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))

Lock = FileLock | ServerLock


class Database:
    def __init__(self, place: Path | Server, private: Path) -> None:
        """`private` is the folder for a file's locks."""
        self.place = place
        self.engine = _engine_for_file(place) if isinstance(place, Path) else place.engine()
        weakref.finalize(self, self.engine.dispose)  # So that SQLite folds its log into the file.
        self._private = private
        self._file_locks: dict[str, FileLock] = {}
        self._server_locks = locks = None if isinstance(place, Path) else ServerLocks(place)
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)
        if locks:

            @event.listens_for(self._sessions, "before_commit")
            def fence(session: Session) -> None:
                session.flush()  # So that the check is the last thing before the commit.
                locks.check()

    def claim(self, owner: str) -> None:
        """Make an empty database into this campaign's."""
        with self._opening():
            if isinstance(self.place, Server) and self.place.annex:
                _create_annex(self.place, self.place.annex)
            inspector = inspect(self.engine)  # It connects, and so meets a wrong password.
        with self._opening(), self.lock("format"):
            if inspector.get_table_names():
                raise CampaignError(
                    f"{self.place} has tables in it. A campaign needs a database to itself: "
                    f"create an empty one, and name it in {URL_VARIABLE}."
                )
            self._migrate()
            with self.session() as session:
                facts.OWNER.set(session, owner)

    def open(self, owner: str) -> None:
        """Nothing is written to a database that is not this campaign's."""
        with self._opening(), self._sessions() as session:
            found = _format_of(session)
            if found is not None and found not in FORMATS:
                raise CampaignError(
                    f"{self.place} is in the newer format {found}. Upgrade Terraloop."
                )
            if found is None or facts.OWNER.get(session) != owner:
                holds = "no campaign" if found is None else "another campaign"
                is_file = isinstance(self.place, Path)
                other = "" if is_file else f", or name the right one in {URL_VARIABLE}"
                raise CampaignError(
                    f"{self.place} holds {holds}. Restore this campaign's from a backup{other}."
                )
        if found != FORMATS[-1]:
            with self._opening(), self.lock("format"):
                self._migrate()

    @contextmanager
    def session(self) -> Iterator[Session]:
        try:
            with self._sessions() as session:
                yield session
                session.commit()
        except (IntegrityError, ProgrammingError):
            raise  # Our own mistakes, which need their tracebacks.
        except DBAPIError as error:
            check = "its permissions" if isinstance(self.place, Path) else "the server"
            raise CampaignError(
                f"Cannot use {self.place}: {error.orig}. "
                f"Check {check} and the free disk space, and try again."
            ) from error

    def lock(self, name: str) -> Lock:
        if self._server_locks:
            return ServerLock(self._server_locks, name)
        if name not in self._file_locks:
            self._file_locks.setdefault(name, FileLock(self._private / f"{name}.lock"))
        return self._file_locks[name]

    def close(self) -> None:
        self.engine.dispose()
        if self._server_locks:
            self._server_locks.close()

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            remedy = (
                "Check the free disk space, or restore it from a backup"
                if isinstance(self.place, Path)
                else f"Check that the server runs, the user's rights, and {URL_VARIABLE}"
            )
            raise CampaignError(f"Cannot open {self.place}: {error.orig}. {remedy}.") from error

    def _migrate(self) -> None:
        from alembic import command, config

        with self.engine.begin() as connection:
            if isinstance(self.place, Path):
                # Python's sqlite3 would otherwise commit each change of schema on its own.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")


def _engine_for_file(path: Path) -> Engine:
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": PATIENCE}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # With a write-ahead log, serving images never waits for a job's write.
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON"
        )

    return engine


def _create_annex(server: Server, name: str) -> None:
    engine = replace(server, annex=None).engine()
    with engine.begin() as connection:
        connection.execute(CreateSchema(name, if_not_exists=True))
    engine.dispose()


def _format_of(session: Session) -> str | None:
    """Other programs use Alembic too, so its table alone does not make a campaign."""
    if not {"alembic_version", "fact"} <= set(inspect(session.connection()).get_table_names()):
        return None
    return session.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]
