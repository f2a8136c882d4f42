"""Who is serving the workspace: one process per worker id, and a heartbeat for each."""

import fcntl
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, delete, func, insert, select

from shiproom.config import Environment, Workspace
from shiproom.errors import Refused
from shiproom.state.database import Database, clock_ms
from shiproom.state.schema import workers


def worker_id(database: Database) -> str:
    if database.embedded:
        return "main"
    return Environment().worker or socket.gethostname()


@contextmanager
def exclusively(workspace: Workspace, database: Database, worker: str) -> Iterator[None]:
    """Two processes with one id would run the same job twice. Both locks die with their process."""
    taken = Refused("ALREADY_UP", f"Another shiproom is already serving {workspace.root}. Stop it first.")
    with (workspace.root / ".lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise taken from None
        if database.embedded:
            yield
            return
        with database.reading() as db:
            name = func.hashtext(f"shiproom worker {worker}")
            if not db.scalar(select(func.pg_try_advisory_lock(name))):
                raise Refused(
                    taken.code, f"Worker {worker} is already up. Give each its own SHIPROOM_WORKER."
                )
            db.commit()
            try:
                yield
            finally:
                db.invalidate()


def beat(db: Connection, worker: str) -> None:
    forget(db, worker)
    db.execute(insert(workers).values(id=worker, seen_ms=clock_ms(db)))


def forget(db: Connection, worker: str) -> None:
    db.execute(delete(workers).where(workers.c.id == worker))


def silences(db: Connection) -> dict[str, float]:
    """Seconds since each worker's last beat."""
    now = clock_ms(db)
    return {worker: (now - seen) / 1000 for worker, seen in db.execute(select(workers))}
