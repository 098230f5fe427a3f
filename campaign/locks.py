"""Locks that a database server keeps, so that they hold across machines."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from filelock import Timeout
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from campaign.errors import CampaignError
from campaign.servers import Server

LEASE = 120  # Seconds after which a machine that has gone silent loses its locks.


class _Hold:
    """The connection that one lock lives and dies with."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._turn = threading.Lock()
        self._is_over = threading.Event()
        self.depth = 1
        threading.Thread(target=self._renew, daemon=True).start()

    def stands(self) -> bool:
        with self._turn:
            if self._is_over.is_set():
                return False
            try:
                self._connection.exec_driver_sql("SELECT 1")
            except DBAPIError:
                self._is_over.set()
            return not self._is_over.is_set()

    def end(self, unlock: str) -> None:
        with self._turn, self._connection:
            has_stood, is_free = not self._is_over.is_set(), False
            self._is_over.set()
            with suppress(DBAPIError):
                is_free = has_stood and bool(self._connection.exec_driver_sql(unlock).scalar())
            if not is_free:
                self._connection.invalidate()

    def _renew(self) -> None:
        while not self._is_over.wait(LEASE / 6):
            self.stands()


class _Holds(threading.local):
    def __init__(self) -> None:
        self.by_name: dict[str, _Hold] = {}


class ServerLocks:
    """All of one campaign's."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._engine = server.engine_for_locks(LEASE)
        self._holds = _Holds()

    def acquire(self, name: str, blocking: bool) -> None:
        if hold := self._holds.by_name.get(name):
            hold.depth += 1
            return
        flavour = self._server.flavour
        statement = (flavour.lock if blocking else flavour.try_lock).format(key=self._key(name))
        with self._connecting(name) as connection:
            if connection.exec_driver_sql(statement).scalar():
                self._holds.by_name[name] = _Hold(connection)
                return
        connection.close()
        raise Timeout(name)

    def release(self, name: str) -> None:
        hold = self._holds.by_name[name]
        hold.depth -= 1
        if not hold.depth:
            del self._holds.by_name[name]
            hold.end(self._server.flavour.unlock.format(key=self._key(name)))

    def check(self) -> None:
        """Before a commit. Whoever has lost a lock may have been succeeded, and must not write."""
        for name, hold in self._holds.by_name.items():
            if not hold.stands():
                raise CampaignError(
                    f"The connection to {self._server} broke while it held the {name} lock, so "
                    "this step was not stored. Check the server and the network, and try again."
                )

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connecting(self, name: str) -> Iterator[Connection]:
        """After an interruption the server may yet grant the lock, so the connection is dropped."""
        try:
            with ExitStack() as on_failure:
                connection = on_failure.enter_context(self._engine.connect())
                on_failure.callback(connection.invalidate)
                yield connection
                on_failure.pop_all()
        except DBAPIError as error:
            raise CampaignError(
                f"Cannot take the {name} lock in {self._server}: {error.orig}. "
                "Check the server and the network, and try again."
            ) from error

    def _key(self, name: str) -> int:
        """MariaDB has one set of locks for all of its databases."""
        scoped = repr((self._server.url.database, self._server.annex, name))
        return int.from_bytes(hashlib.sha256(scoped.encode()).digest()[:8]) >> 1


class ServerLock:
    """Used as a FileLock is."""

    def __init__(self, locks: ServerLocks, name: str) -> None:
        self._locks, self._name = locks, name

    def acquire(self, *, blocking: bool = True) -> AbstractContextManager[object]:
        self._locks.acquire(self._name, blocking)
        held = ExitStack()
        held.callback(self.release)
        return held

    def release(self) -> None:
        self._locks.release(self._name)

    def __enter__(self) -> None:
        self._locks.acquire(self._name, blocking=True)

    def __exit__(self, *_: object) -> None:
        self.release()
