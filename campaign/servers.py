"""Database servers: their URLs, and what differs between PostgreSQL and MariaDB."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from campaign.errors import CampaignError

URL_VARIABLE = "TERRALOOP_DATABASE_URL"
PATIENCE = 60  # Seconds that a write waits for another.


@dataclass(frozen=True)
class Flavour:
    """In its statements, a lock's `key` is a number of 63 bits."""

    driver: str
    port: int
    arguments: dict[str, Any]
    for_sessions: tuple[str, ...]
    for_locks: tuple[str, ...]
    lock: str
    try_lock: str
    unlock: str


POSTGRESQL = Flavour(
    driver="postgresql+psycopg",
    port=5432,
    # A prepared statement's plan would not know that most of the pool is at one stage.
    arguments={"client_encoding": "utf8", "prepare_threshold": None, "keepalives_idle": 30},
    for_sessions=(
        f"SET lock_timeout = '{PATIENCE}s'",
        "SET tcp_keepalives_idle = 30",
        "SET jit = off",
    ),
    for_locks=("SET idle_session_timeout = '{lease}s'", "SET statement_timeout = 0"),
    lock="SELECT true FROM pg_advisory_lock({key})",
    try_lock="SELECT pg_try_advisory_lock({key})",
    unlock="SELECT pg_advisory_unlock({key})",
)
MARIADB = Flavour(
    driver="mariadb+pymysql",
    port=3306,
    arguments={"charset": "utf8mb4"},
    for_sessions=(
        f"SET innodb_lock_wait_timeout = {PATIENCE}, default_storage_engine = InnoDB",
        "SET sql_mode = 'TRADITIONAL,ONLY_FULL_GROUP_BY'",
    ),
    for_locks=("SET wait_timeout = {lease}, max_statement_time = 0",),
    lock="SELECT GET_LOCK('terraloop-{key}', 31536000)",
    try_lock="SELECT GET_LOCK('terraloop-{key}', 0)",
    unlock="SELECT RELEASE_LOCK('terraloop-{key}')",
)
FLAVOURS = {"postgresql": POSTGRESQL, "postgres": POSTGRESQL, "mariadb": MARIADB, "mysql": MARIADB}


def named_url() -> str | None:
    """The server that the environment names, if any."""
    return os.environ.get(URL_VARIABLE) or None


@dataclass(frozen=True)
class Server:
    """One campaign's place on a server. It prints without the password."""

    url: URL = field(repr=False)
    flavour: Flavour = field(repr=False)
    annex: str | None = None
    """A project's own schema, beside the database of the campaign that serves it."""

    @classmethod
    def at(cls, text: str) -> "Server":
        try:
            url = make_url(text.strip())
        except (ArgumentError, ValueError):
            url = URL.create("none")
        flavour = FLAVOURS.get(url.get_backend_name())
        # After a bare @ in a password, the rest of it would be taken for the host, and printed.
        if not (flavour and url.database) or "@" in f"{url.host}{url.database}":
            raise CampaignError(
                "The database URL must be postgresql://USER:PASSWORD@HOST/DATABASE, or the same "
                f"with mariadb://. Write an @ in the password as %40. Correct {URL_VARIABLE}."
            )
        return cls(url.set(drivername=flavour.driver), flavour)

    def __str__(self) -> str:
        url, annex = self.url, f" ({self.annex})" if self.annex else ""
        host = f"{url.host}:{url.port or self.flavour.port}" if url.host else ""
        return f"{url.get_backend_name()}://{host}/{url.database}{annex}"

    def for_project(self, campaign_id: str) -> "Server":
        """MariaDB's schemas are databases, and are granted by the start of their names."""
        prefix = "" if self.flavour is POSTGRESQL else f"{self.url.database}_"
        return replace(self, annex=f"{prefix}project_{campaign_id}")

    def engine(self) -> Engine:
        """Each statement sees all that is committed, as it must after waiting for a lock."""
        statements = self.flavour.for_sessions
        if self.annex and self.flavour is POSTGRESQL:
            statements += (f"SET search_path = {self.annex}",)
        elif self.annex:
            return replace(self, url=self.url.set(database=self.annex), annex=None).engine()
        return self._engine("READ COMMITTED", statements)

    def engine_for_locks(self, lease: int) -> Engine:
        """The server hangs up on a connection that is silent for `lease` seconds."""
        return self._engine(
            "AUTOCOMMIT", tuple(each.format(lease=lease) for each in self.flavour.for_locks)
        )

    def _engine(self, isolation: str, statements: tuple[str, ...]) -> Engine:
        try:
            engine = create_engine(
                self.url,
                connect_args={"connect_timeout": 10, **self.flavour.arguments},
                isolation_level=isolation,
                hide_parameters=True,
                pool_pre_ping=True,
                pool_size=3,
                max_overflow=-1,
            )
        except ImportError as error:
            raise CampaignError(
                f"{self} needs its driver. In the checkout, run `pip install -e '.[servers]'`."
            ) from error

        @event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            with connection.cursor() as cursor:
                for statement in statements:
                    cursor.execute(statement)
            connection.commit()

        return engine
