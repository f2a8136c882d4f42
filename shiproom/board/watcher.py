"""Keeps every repository's reading fresh in the background, so that no page waits for Git."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

from shiproom.config import Config, Repository, Workspace
from shiproom.repo.remote import local_path
from shiproom.workflow.history_status import CHECKING, UNGATED, HistoryStatus, read_history
from shiproom.workflow.outcomes import Claims

log = logging.getLogger(__name__)

THREADS = 4
LOCAL_SECONDS, REMOTE_SECONDS = 5, 60
READINGS_A_SECOND = 5
# A reading that is this late no longer counts: the repository may be hanging.
OVERDUE_SECONDS = 300
OVERDUE = HistoryStatus("unreachable", "It has not answered for over five minutes.")


@dataclass(frozen=True)
class Look:
    """One reading, with the settings and the database's claims that were known before it began."""

    repo: Repository | None = None
    claims: Claims = frozenset()
    reading: HistoryStatus = CHECKING
    due: float = -math.inf


class Watcher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._change = threading.Condition()
        self._config: Config | None = None
        self._claims: Mapping[str, Claims] = {}
        self._looks: dict[str, Look] = {}
        self._busy: set[str] = set()
        self._stopped = False
        # Daemons, so that a hanging remote cannot keep the process alive.
        for number in range(THREADS):
            threading.Thread(target=self._work, name=f"watcher-{number}", daemon=True).start()

    def close(self) -> None:
        with self._change:
            self._stopped = True
            self._change.notify_all()

    def looks(self, config: Config, claims: Mapping[str, Claims], patience: float = 0) -> dict[str, Look]:
        """What is known, after waiting up to `patience` seconds. New claims are looked into at once."""
        with self._change:
            self._config, self._claims = config, claims
            self._change.notify_all()
            self._change.wait_for(lambda: not any(map(self._has_news, self._gated())), patience)
            return {name: self._current(name, repo) for name, repo in config.repos.items()}

    def _current(self, name: str, repo: Repository) -> Look:
        look = self._looks.get(name, Look())
        if not repo.pin or look.repo != repo:
            return Look(reading=CHECKING if repo.pin else UNGATED)
        return Look(reading=OVERDUE) if time.monotonic() > look.due + OVERDUE_SECONDS else look

    def _gated(self) -> list[str]:
        return [name for name, repo in self._config.repos.items() if repo.pin] if self._config else []

    def _has_news(self, name: str) -> bool:
        assert self._config
        look = self._looks.get(name, Look())
        return look.claims != self._claims.get(name, frozenset()) or look.repo != self._config.repos[name]

    def _next(self) -> str | None:
        idle = [name for name in self._gated() if name not in self._busy]
        if news := next(filter(self._has_news, idle), None):
            return news
        oldest = min(idle, key=lambda name: self._looks[name].due, default=None)
        return oldest if oldest and self._looks[oldest].due <= time.monotonic() else None

    def _work(self) -> None:
        while True:
            with self._change:
                while not self._stopped and (name := self._next()) is None:
                    self._change.wait(1)
                if self._stopped:
                    return
                assert name and self._config
                self._busy.add(name)
                config, claims = self._config, self._claims.get(name, frozenset())
            look = self._look(config, name, claims)
            with self._change:
                self._looks[name] = look
                self._busy.remove(name)
                self._change.notify_all()

    def _look(self, config: Config, name: str, claims: Claims) -> Look:
        repo = config.repos[name]
        try:
            reading = read_history(self._workspace, config, name, self._looks.get(name, Look()).reading)
        except Exception as error:
            log.exception("Could not read the history of %s.", name)
            reading = HistoryStatus("undecided", f"The check broke off: {error!r}")
        pause = LOCAL_SECONDS if local_path(repo.url) else REMOTE_SECONDS
        return Look(
            repo, claims, reading, time.monotonic() + max(pause, len(config.repos) / READINGS_A_SECOND)
        )
