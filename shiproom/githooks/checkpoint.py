"""The hook's memory of what it has verified, so that a push costs the same however long the history is.

It is only a cache: whoever can write it can also replace the hook.
"""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from shiproom.verify import codec
from shiproom.verify.state import ChainIndex, ChainState
from shiproom.verify.verifier import Verifier

FILE_NAME = "shiproom-checkpoint-v1.db"
SCAN_CACHE = "shiproom-scans-"
STATE_KEY = "position"
WAIT_SECONDS = 20


class StoredIndex:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str, /) -> str | None:
        row = self._database.execute("SELECT value FROM facts WHERE key = ?", (ascii(key),)).fetchone()
        return row[0] if row else None

    def update(self, entries: dict[str, str], /) -> None:
        rows = ((ascii(key), value) for key, value in entries.items())
        self._database.executemany("REPLACE INTO facts VALUES (?, ?)", rows)


class Checkpoint(closing[sqlite3.Connection]):
    """Held by one push at a time. Raises `sqlite3.Error` or ValueError when it cannot be used."""

    def __init__(self, location: Path | str) -> None:
        self._database = sqlite3.connect(location, timeout=WAIT_SECONDS, isolation_level=None)
        self.index: ChainIndex = StoredIndex(self._database)
        super().__init__(self._database)

    def load(self, pin: str) -> Verifier | None:
        self._database.execute("BEGIN IMMEDIATE")
        self._database.execute("CREATE TABLE IF NOT EXISTS facts (key PRIMARY KEY, value) WITHOUT ROWID")
        stored = self.index.get(STATE_KEY)
        state = codec.load(ChainState, stored.encode()) if stored else None
        return Verifier(state, self.index) if state and state.pin == pin else None

    def clear(self) -> None:
        self._database.execute("DELETE FROM facts")

    def save(self, state: ChainState) -> None:
        self.index.update({STATE_KEY: codec.dump(state).decode()})
        self._database.execute("COMMIT")


def scan_cache(git_dir: Path) -> Path:
    """A cache is private, and the hook may run as each pusher's own account."""
    return git_dir / f"{SCAN_CACHE}{os.geteuid()}"


def discard(git_dir: Path) -> None:
    with suppress(OSError):
        (git_dir / FILE_NAME).unlink()
