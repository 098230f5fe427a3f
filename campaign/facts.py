"""The values that a campaign has one of."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from sqlalchemy import Text, bindparam, select, type_coerce
from sqlalchemy.dialects import mysql, postgresql, sqlite
from sqlalchemy.orm import Session

from campaign import schema
from campaign.area import AreaSample
from campaign.project import Edition, Project, Training

T = TypeVar("T")

_READ = select(schema.Fact.value).where(schema.Fact.name == bindparam("name"))
_READ_TEXT = _READ.with_only_columns(type_coerce(schema.Fact.value, Text))
_parsed = lru_cache(maxsize=8)(json.loads)
_NEW_VALUE = {"value": bindparam("new", type_=schema.Fact.value.type)}
# One statement, so that two workers may both be the first to set a fact.
_WRITE = {
    "sqlite": sqlite.insert(schema.Fact).on_conflict_do_update(["name"], set_=_NEW_VALUE),
    "postgresql": postgresql.insert(schema.Fact).on_conflict_do_update("pk_fact", set_=_NEW_VALUE),
    "mariadb": mysql.insert(schema.Fact).on_duplicate_key_update(_NEW_VALUE),
}


@dataclass(frozen=True)
class Fact(Generic[T]):
    name: str
    default: T

    def get(self, session: Session) -> T:
        row = session.connection().execute(_READ, {"name": self.name}).first()
        if row and isinstance(self.default, BaseModel):
            return self.default.model_validate(row.value)
        return self.default if row is None else row.value

    def set(self, session: Session, value: T) -> None:
        connection, plain = session.connection(), to_jsonable_python(value)
        row = {"name": self.name, "value": plain, "new": plain}
        connection.execute(_WRITE[connection.dialect.name], row)


class _Bulky(Fact[dict[str, Any]]):
    """Parsed only when it has changed. So what `get` gives is shared, and must be left as it is."""

    def get(self, session: Session) -> dict[str, Any]:
        text = session.connection().scalar(_READ_TEXT, {"name": self.name})
        return self.default if text is None else _parsed(text)


# The id of the campaign whose database this is. It is read before any migration.
OWNER = Fact("owner", "")

# Versions, with 0 for none. Each switch is one write, and so atomic.
LIVE_VERSION = Fact("live_version", 0)
BEST_VERSION = Fact("best_version", 0)
# Those that were live before, the latest last.
EARLIER_VERSIONS: Fact[list[int]] = Fact("earlier_versions", [])

# Why no more tiles are started. It follows the settings, so a raised budget reopens the campaign.
ENDED: Fact[str | None] = Fact("ended", None)

# How many labels counted towards stopping.labels, and the newest label at the time.
SPENT = Fact("spent", (0, 0))

# Each version that goes live starts a ranking, which is served once the pool is rescored.
RANKING = Fact("ranking", 0)
SERVED_RANKING = Fact("served_ranking", 0)

# The newest label, and the newest that training has seen.
LABEL_SERIAL = Fact("label_serial", 0)
TRAINED_SERIAL = Fact("trained_serial", 0)

# The triage settings that the pool is in line with, or None since imagery was added.
TRIAGED: Fact[dict[str, Any] | None] = Fact("triaged", None)
# The newest label when its classifier was last fitted, and how many verdicts that knew.
TRIAGE_FIT = Fact("triage_fit", (0, 0))
# The names of the classes, from when imagery was first added.
LEGENDS: Fact[dict[str, list[str]]] = Fact("legends", {})
PILES: Fact[list[str]] = Fact("piles", [])  # Of chips, that still have work.
AREA_SAMPLE = Fact("area_sample", AreaSample())
# Where the campaign was last served. Waiting tasks point there.
CHANNEL = Fact("channel", "")
BACKEND_URL = Fact("backend_url", "")
BACKEND_PORT = Fact("backend_port", 9090)
STUDIO_PORT = Fact("studio_port", 8080)

# Of a campaign that serves a team's own project.
PROJECT = Fact("project", Project())
EDITION = Fact("edition", Edition())
TRAINING: Fact[Training | None] = Fact("training", None)
PULLED_UNTIL: Fact[str | None] = Fact("pulled_until", None)  # By Label Studio's clock.

# The newest answer at the last refit, and the settings and pauses of that time.
FITTED_ON: Fact[tuple[int, dict[str, Any]]] = Fact("fitted_on", (0, {}))


def snapshot(question: str) -> Fact[dict[str, Any]]:
    """The annotator parameters, under the name of the aggregator that fitted them."""
    return _Bulky(f"snapshot:{question}", {})


def problem(job: str) -> Fact[str | None]:
    """Why a background job last failed, until it next succeeds."""
    return Fact(f"problem:{job}", None)


def problems(session: Session) -> dict[str, str | None]:
    """Of every job that has ever failed."""
    prefix = problem("").name
    stored = session.scalars(select(schema.Fact).where(schema.Fact.name.startswith(prefix)))
    return {fact.name.removeprefix(prefix): fact.value for fact in stored}
