"""Who is serving the workspace: one process per worker id, and a heartbeat for each."""

import fcntl
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy import Connection, delete, func, insert, select

from shiproom.config import Environment, Workspace
from shiproom.errors import Refused, ShiproomError
from shiproom.state import memos
from shiproom.state.database import Database, clock_ms, explaining_trouble
from shiproom.state.schema import workers


def worker_id(database: Database) -> str:
    if database.embedded:
        return "main"
    return Environment().worker or socket.gethostname()


@contextmanager
def exclusively(workspace: Workspace, database: Database, worker: str) -> Iterator[Callable[[], None]]:
    """Two processes with one id would run the same job twice. Both locks die with their process.

    PostgreSQL's also dies with its connection. What this yields takes it again.
    """
    taken = Refused("already-up", f"Another shiproom is already serving {workspace.root}. Stop it first.")
    with (workspace.root / ".lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise taken from None
        if database.embedded:
            yield lambda: None
            return
        with database.reading() as db:
            _hold_name(db, worker)
            try:
                yield partial(_hold_name, db, worker)
            finally:
                db.invalidate()


def _hold_name(db: Connection, worker: str) -> None:
    with explaining_trouble(), db.begin():
        is_ours = db.scalar(select(func.pg_try_advisory_lock(func.hashtext(f"shiproom worker {worker}"))))
    if not is_ours:
        raise Refused("already-up", f"Worker {worker} is already up. Give each its own SHIPROOM_WORKER.")


def require_own_database(db: Connection, workspace_id: str) -> None:
    if memos.WORKSPACE_ID.get(db) not in (None, workspace_id):
        raise ShiproomError("This database belongs to another workspace. Check SHIPROOM_DATABASE_URL.")
    memos.WORKSPACE_ID.put(db, workspace_id)


def beat(db: Connection, worker: str) -> None:
    forget(db, worker)
    db.execute(insert(workers).values(id=worker, seen_ms=clock_ms(db)))


def leave(db: Connection, worker: str) -> None:
    """The others take over what it leaves behind at their next beat."""
    forget(db, worker)
    db.execute(insert(workers).values(id=worker, seen_ms=0))


def forget(db: Connection, worker: str) -> None:
    db.execute(delete(workers).where(workers.c.id == worker))


def silences(db: Connection) -> dict[str, float]:
    """Seconds since each worker's last beat."""
    now = clock_ms(db)
    return {worker: (now - seen) / 1000 for worker, seen in db.execute(select(workers))}
