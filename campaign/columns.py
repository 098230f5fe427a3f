"""Column types for values that databases have no type for."""

import io
import zlib
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import DateTime, Dialect, LargeBinary, TypeDecorator


class Array(TypeDecorator[NDArray[Any]]):
    """A compressed .npy file."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: NDArray[Any] | None, dialect: Dialect) -> bytes | None:
        if value is None:
            return None
        file = io.BytesIO()
        np.save(file, value, allow_pickle=False)
        return zlib.compress(file.getvalue(), 1)

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> NDArray[Any] | None:
        return None if value is None else np.load(io.BytesIO(zlib.decompress(value)))

    def compare_values(self, x: Any, y: Any) -> bool:
        return np.array_equal(x, y)


class Moment(TypeDecorator[datetime]):
    """Stored as UTC without a zone, which every database can do, and returned with one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)
