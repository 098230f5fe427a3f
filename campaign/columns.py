"""Column types that hold the same values in SQLite, PostgreSQL and MariaDB.

Migrations use them too, so what one is stored as must never change.
"""

import io
import json
import zlib
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    DateTime,
    Dialect,
    Integer,
    LargeBinary,
    String,
    Text,
    TypeDecorator,
)
from sqlalchemy.dialects import mysql

LONGEST_NAME = 500
# MariaDB would otherwise ignore case, accents and trailing spaces.
EXACT = "utf8mb4_nopad_bin"


class Whole(TypeDecorator[int]):
    """Of 64 bits."""

    impl = BigInteger().with_variant(Integer(), "sqlite")
    cache_ok = True


class Prose(TypeDecorator[str]):
    """Text of any length, compared and sorted by code point. PostgreSQL has no room for NUL."""

    impl: Any = (
        Text()
        .with_variant(Text(collation="C"), "postgresql")
        .with_variant(mysql.LONGTEXT(collation=EXACT), "mariadb")
    )
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Name(Prose):
    """Text that is short enough to index."""

    impl = (
        String(LONGEST_NAME)
        .with_variant(String(LONGEST_NAME, collation="C"), "postgresql")
        .with_variant(String(LONGEST_NAME, collation=EXACT), "mariadb")
    )
    cache_ok = True


class Json(TypeDecorator[Any]):
    """As plain text. The servers' own types refuse NaN, deep nesting and some escapes."""

    impl = Text().with_variant(mysql.LONGTEXT(), "mariadb")
    cache_ok = True
    hashable = False

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class Bytes(TypeDecorator[Any]):
    impl = LargeBinary().with_variant(mysql.LONGBLOB(), "mariadb")
    cache_ok = True


class PackedJson(Bytes):
    """Compressed, for what runs to megabytes: by default, MariaDB takes 16 in one statement."""

    cache_ok = True
    hashable = False

    def process_bind_param(self, value: Any, dialect: Dialect) -> bytes | None:
        return None if value is None else zlib.compress(json.dumps(value).encode(), 1)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(zlib.decompress(value))


class Array(Bytes):
    """A compressed .npy file."""

    cache_ok = True

    def process_bind_param(self, value: NDArray[Any] | None, dialect: Dialect) -> bytes | None:
        if value is None:
            return None
        file = io.BytesIO()
        np.save(file, value, allow_pickle=False)
        return zlib.compress(file.getvalue(), 1)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> NDArray[Any] | None:
        return None if value is None else self.unpack(value)

    @staticmethod
    def unpack(stored: bytes) -> NDArray[Any]:
        return np.load(io.BytesIO(zlib.decompress(stored)))  # type: ignore[no-any-return]

    def compare_values(self, x: Any, y: Any) -> bool:
        return np.array_equal(x, y)


class Moment(TypeDecorator[datetime]):
    """Stored as UTC without a zone, which every database can do, and returned with one."""

    impl = DateTime().with_variant(mysql.DATETIME(fsp=6), "mariadb")
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)
