"""Our tables as JSON lines, which either kind of database can read back."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any

from sqlalchemy import Connection, MetaData, func, insert, select

from shiproom.errors import ShiproomError
from shiproom.state.database import Database
from shiproom.state.schema import metadata

BATCH = 500
NOT_EMPTY = "The database is not empty. Move it away first, or name a new one. Nothing was changed."


def dump(database: Database) -> Iterator[str]:
    """One consistent moment, without holding up a worker. The engine's tables are rebuilt from `jobs`."""
    with database.reading() as db:
        db.exec_driver_sql(
            "BEGIN" if database.embedded else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )
        for table in metadata.sorted_tables:
            for row in db.execute(select(table), execution_options={"yield_per": BATCH}).mappings():
                yield json.dumps([table.name, dict(row)]) + "\n"


@contextmanager
def loading(database: Database, revision: str, lines: Iterable[bytes]) -> Iterator[None]:
    """Rows go in at the format they were saved in. They count, and are migrated, if the block succeeds."""
    database.migrate(revision)
    if database.revision() != revision:
        raise ShiproomError(NOT_EMPTY)
    with database.writing() as db:
        found = MetaData()
        found.reflect(db, only=lambda name, _: name in metadata.tables)
        if any(db.execute(select(table).limit(1)).first() for table in found.tables.values()):
            raise ShiproomError(NOT_EMPTY)
        for name, pairs in groupby(map(json.loads, lines), key=lambda pair: pair[0]):
            _fill(db, found.tables[name], (row for _, row in pairs), database.embedded)
        yield
    database.migrate()


def _fill(db: Connection, table: Any, rows: Iterator[dict[str, Any]], embedded: bool) -> None:
    while batch := list(islice(rows, BATCH)):
        db.execute(insert(table), batch)
    if "seq" in table.c and not embedded:
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "seq"), func.max(table.c.seq))))
