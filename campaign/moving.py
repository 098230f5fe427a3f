"""Moving a campaign's database, with those of its projects, between a file and a server."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from filelock import Timeout
from sqlalchemy import (
    Table,
    TableClause,
    TypeDecorator,
    column,
    delete,
    func,
    insert,
    select,
    table,
)

from campaign.database import Database
from campaign.errors import CampaignError
from campaign.files import write_whole
from campaign.folder import DATABASE_FILE, URL_FILE, Campaign
from campaign.schema import Base, Fact
from campaign.servers import Server

LOCKS = "up", "add", "training", "sync"
LEFT_BEHIND = f"{DATABASE_FILE}.moved"
BATCH = 500


def to_server(home: Campaign, url: str) -> None:
    """Each file is left behind under another name."""
    if isinstance(home.database.place, Server):
        raise CampaignError(f"It is in {home.database.place} already. Move it to a file first.")
    server = Server.at(url)
    with _at_rest(home) as campaigns:
        for each in campaigns:
            place = server if each is home else server.for_project(each.secrets.campaign_id)
            _copy(each.database, Database(place, each.private))
        write_whole(home.private / URL_FILE, f"{url.strip()}\n".encode())
    for each in campaigns:
        (each.folder / DATABASE_FILE).replace(each.folder / LEFT_BEHIND)


def to_file(home: Campaign) -> None:
    """The server's database is left as it is."""
    if not isinstance(home.database.place, Server):
        raise CampaignError(f"It is in {home.database.place} already. There is nothing to do.")
    with _at_rest(home) as campaigns:
        for each in campaigns:
            file = each.folder / DATABASE_FILE
            for suffix in ("", "-wal", "-shm"):  # Of a move that was interrupted.
                file.with_name(file.name + suffix).unlink(missing_ok=True)
            file.touch(0o600)
            _copy(each.database, Database(file, each.private))
        (home.private / URL_FILE).unlink()


@contextmanager
def _at_rest(home: Campaign) -> Iterator[list[Campaign]]:
    """The campaign and its projects', which are closed afterwards."""
    campaigns = [home, *(Campaign(home.project_folder(number)) for number in home.projects())]
    with ExitStack() as stack:
        for each in campaigns:
            stack.callback(each.close)
            try:
                for name in LOCKS:
                    stack.enter_context(each.lock(name).acquire(blocking=False))
            except Timeout:
                raise CampaignError(f"{each.folder} is in use. Stop it first.") from None
        yield campaigns


def _copy(source: Database, target: Database) -> None:
    """In one transaction. Until it ends, the target is nobody's."""
    with closing(target):
        target.claim(owner="")
        with source.session() as reading, target.session() as writing:
            writing.execute(delete(Fact))
            for each in Base.metadata.sorted_tables:
                stored = _as_stored(each)
                rows = reading.execute(select(stored).execution_options(yield_per=BATCH))
                for batch in rows.mappings().partitions():
                    writing.execute(insert(stored), list(map(dict, batch)))
                serial = each.autoincrement_column
                if serial is not None and target.engine.name == "postgresql":
                    sequence = func.pg_get_serial_sequence(each.name, serial.name)
                    writing.execute(select(func.setval(sequence, func.max(serial))))


def _as_stored(whole: Table) -> TableClause:
    """So that masks are not unpacked only to be packed again."""
    types = {c.name: c.type.impl if isinstance(c.type, TypeDecorator) else c.type for c in whole.c}
    return table(whole.name, *(column(name, stored) for name, stored in types.items()))
