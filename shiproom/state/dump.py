"""Our tables as JSON lines, which either kind of database can read back."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from sqlalchemy import Connection, MetaData, func, insert, select

from shiproom.errors import ShiproomError
from shiproom.state.database import Database
from shiproom.state.schema import metadata

BATCH = 500


def dump(database: Database) -> Iterator[str]:
    """One consistent moment, without holding up a worker. The engine's tables are rebuilt from `jobs`."""
    with database.reading() as db:
        db.exec_driver_sql(
            "BEGIN" if database.embedded else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )
        for table in metadata.sorted_tables:
            for row in db.execute(select(table), execution_options={"yield_per": BATCH}).mappings():
                yield json.dumps([table.name, dict(row)]) + "\n"


def load(database: Database, revision: str, lines: Iterable[bytes]) -> None:
    """Rows go in at the format they were saved in, and are then migrated."""
    database.migrate(revision)
    with database.writing() as db:
        found = MetaData()
        found.reflect(db, only=lambda name, _: name in metadata.tables)
        if any(db.execute(select(table).limit(1)).first() for table in found.tables.values()):
            raise ShiproomError("The database is not empty. Move it away first; nothing was changed.")
        for name, pairs in groupby(map(json.loads, lines), key=lambda pair: pair[0]):
            _fill(db, found.tables[name], (row for _, row in pairs), database.embedded)
    database.migrate()


def _fill(db: Connection, table: Any, rows: Iterator[dict[str, Any]], embedded: bool) -> None:
    while batch := list(islice(rows, BATCH)):
        db.execute(insert(table), batch)
    if "seq" in table.c and not embedded:
        db.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "seq"), func.max(table.c.seq))))
