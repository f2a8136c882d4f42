"""The workspace database: a SQLite file, or PostgreSQL for several machines."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, InternalError, OperationalError

from shiproom.config import Environment, Workspace
from shiproom.errors import ShiproomError, Unavailable

REVISION = "0002"
# PostgreSQL reports a session that it ended, and a server that has become read-only, as internal errors.
DATABASE_TROUBLE = (OperationalError, InterfaceError, InternalError)
# A worker that freezes or vanishes in the middle of a transaction must not keep the others out.
IDLE_TRANSACTION_SECONDS = 20
WRITE_LOCK = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT "
    f"set_config('idle_in_transaction_session_timeout', '{IDLE_TRANSACTION_SECONDS}s', true), "
    "pg_advisory_xact_lock(hashtext('shiproom writer'))",
}
# A server that stops answering is an error within a minute. The URL may say otherwise.
DEADLINES = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
# The same from the server's side. Without it, the locks of a machine that vanished are kept for two hours.
KEEP_ALIVE = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 2; "
    "SET tcp_user_timeout = 20000"
)
CLOCK_MS = {
    "sqlite": "SELECT CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
    "postgresql": "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
}


def database_url(workspace: Workspace) -> sa.URL:
    given = Environment().database_url
    if given is None:
        return sa.URL.create("sqlite", database=str(workspace.database_file))
    try:
        url = sa.make_url(given.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg", query={**DEADLINES, **url.query})
    except (ArgumentError, ValueError):
        pass
    raise ShiproomError("SHIPROOM_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")


def clock_ms(db: sa.Connection) -> int:
    """The database's time, which is the one clock that all workers share."""
    return int(db.exec_driver_sql(CLOCK_MS[db.dialect.name]).scalar_one())


@contextmanager
def explaining_trouble() -> Iterator[None]:
    try:
        yield
    except DATABASE_TROUBLE as error:
        cause = str(error.orig).partition("\n")[0]
        raise Unavailable(f"The database is not working: {cause}") from error


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=30000", "journal_mode=WAL"):
        connection.execute(f"PRAGMA {pragma}")


def _prepare_postgresql(connection: Any, _record: Any) -> None:
    connection.execute(KEEP_ALIVE)
    connection.commit()


def _forbid_writes(connection: Any, _record: Any) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA query_only=ON")
    else:
        connection.read_only = True


class Database:
    """Writers take turns on both databases, so a transaction may read, decide and write without races."""

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.embedded = url.get_backend_name() == "sqlite"
        # SQLite's own lock is waited for by sleeping and retrying, which is slow under load.
        self._turn = threading.Lock()
        self._engine = sa.create_engine(
            url, pool_pre_ping=not self.embedded, max_overflow=50, hide_parameters=True
        )
        if self.embedded:
            path = Path(str(url.database))
            # Closing any descriptor of a file drops the process's locks on it, so only a new one is opened.
            if not path.exists():
                path.touch(mode=0o600)
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        else:
            sa.event.listen(self._engine, "connect", _prepare_postgresql)

    @classmethod
    def open(cls, workspace: Workspace) -> "Database":
        database = cls(database_url(workspace))
        database.migrate()
        return database

    @classmethod
    def open_read_only(cls, workspace: Workspace) -> "Database":
        """It is never created or migrated, and the database itself refuses every write."""
        url = database_url(workspace)
        unready = ShiproomError("The database is missing or out of date. `shiproom status` rebuilds it.")
        if url.get_backend_name() == "sqlite" and not workspace.database_file.exists():
            raise unready
        database = cls(url)
        sa.event.listen(database._engine, "connect", _forbid_writes)
        if database.revision() < REVISION:
            database.close()
            raise unready
        # With nothing to upgrade, this only refuses a newer format.
        database.migrate()
        return database

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with explaining_trouble(), self._engine.connect() as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._turn, self.reading() as db:
            db.exec_driver_sql(WRITE_LOCK[db.dialect.name])
            yield db
            db.commit()

    def revision(self) -> str:
        try:
            with self.reading() as db:
                if not sa.inspect(db).has_table("alembic_version"):
                    return ""
                return str(db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or "")
        except DatabaseError as error:
            raise ShiproomError(
                f"The database is damaged ({error.orig}). Use `shiproom restore`, or move the file away: "
                "ships and risks are rebuilt from Git."
            ) from None

    def migrate(self, target: str = REVISION) -> None:
        found = self.revision()
        if max(found, target) > REVISION:
            raise ShiproomError(
                f"A newer shiproom wrote this database (format {max(found, target)}). Upgrade shiproom."
            )
        if found >= target:
            return
        from alembic import command
        from alembic.config import Config

        with self.writing() as db:
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", "shiproom.state:migrations")
            command.upgrade(config, target)

    def close(self) -> None:
        self._engine.dispose()
