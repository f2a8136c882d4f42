"""One worker: the listener, the job engine, the postman and the clock, started and stopped together."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from shiproom.bot.addressing import AddressingPolicy, Owners, Sender
from shiproom.bot.opening import open_template_rooms
from shiproom.bot.router import Router
from shiproom.chat.protocol import Chat
from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.repo import sweep_scratch
from shiproom.roles import calendar, watchdog, work
from shiproom.roles.bench import Bench
from shiproom.roles.scout.auditing import take_wishes
from shiproom.roles.turn import Origin
from shiproom.signing.protocol import Signing
from shiproom.state import jobs, memos, outbox, workers
from shiproom.state.database import Database
from shiproom.state.engine import Engine
from shiproom.state.postman import Postman
from shiproom.templates.workbench import Workbench

log = logging.getLogger(__name__)

STOP_SECONDS = 20
KEEP_JOBS = timedelta(days=7)


@dataclass(frozen=True)
class Parts:
    """What `cli` has opened for a worker, which holds its lock already."""

    workspace: Workspace
    workbench: Workbench
    database: Database
    chat: Chat
    signing: Signing
    worker: str
    clock: Callable[[], float] = time.time
    sandboxed: bool = True


class Service:
    def __init__(self, parts: Parts) -> None:
        config = parts.workspace.load()
        policy = AddressingPolicy(parts.workbench, parts.chat.accounts)
        ours = Sender("agent", next(iter(parts.chat.accounts.values())).id)
        self._engine = Engine(parts.database, parts.worker, config.limits.parallel_jobs)
        self.bench = Bench(
            **vars(parts),
            config=config,
            queues=self._engine,
            postman=Postman(parts.database, parts.chat, parts.worker),
            admits_agents=lambda agent: policy.decide(agent, ours, None, Owners(config.lead_id)),
        )
        self.router = Router(self.bench, policy, self._listening_since())
        self._config_stamp = 0
        # Chore: what went wrong the last time it ran.
        self.troubles: dict[str, str] = {}

    @contextmanager
    def running(self, *, unattended: bool) -> Iterator["Service"]:
        """A worker that stays up unattended also watches the repositories and tidies the database."""
        bench = self.bench
        sweep_scratch()
        with bench.database.reading() as db:
            bench.postman.take_leftovers(outbox.waiting(db, bench.worker))
        with ExitStack() as stack:
            stack.callback(self._thread("postman", bench.postman.run).join, STOP_SECONDS)
            stack.callback(bench.postman.stop)
            stack.callback(self._engine.stop, STOP_SECONDS)
            stack.callback(bench.stopping.set)
            self._engine.start(partial(work.run_job, bench))
            open_template_rooms(bench, self.router)
            self._recover_from_git()
            calendar.keep_dates(bench)
            chores: list[tuple[float, Callable[[], None]]] = [(2, self._patrol), (30, self._keep_dates)]
            if unattended:
                chores += [(bench.config.limits.watch_seconds, self._watch_branches), (600, self._prune)]
            for name, body in (("listener", self._listen), ("chores", partial(self._do_chores, chores))):
                stack.callback(self._thread(name, body).join, STOP_SECONDS)
            stack.callback(bench.stopping.set)
            yield self

    def _thread(self, name: str, body: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=body, name=name, daemon=True)
        thread.start()
        return thread

    def _listening_since(self) -> int:
        """A new database must not obey again all that was said before it."""
        with self.bench.database.writing() as db:
            if memos.get(db, "since") is None:
                memos.put(db, "since", int(time.time() * 1000))
            return int(memos.get(db, "since"))

    def _recover_from_git(self) -> None:
        with self.bench.turn("start") as turn:
            gated = {name for name, repo in self.bench.config.repos.items() if repo.pin}
            if gated - set(memos.under(turn.db, "recovered:")):
                turn.enqueue("recover", "scan", Origin("scout"))

    def _listen(self) -> None:
        while not self.bench.stopping.is_set():
            self._attempt("listening", partial(self.bench.chat.listen, self.router, self.bench.stopping))
            self.bench.stopping.wait(1)

    def _do_chores(self, chores: list[tuple[float, Callable[[], None]]]) -> None:
        due = [time.monotonic() + min(seconds, 10) for seconds, _ in chores]
        while not self.bench.stopping.wait(0.5):
            self._attempt("configuration", self.reload_config)
            for index, (seconds, chore) in enumerate(chores):
                if time.monotonic() >= due[index]:
                    due[index] = time.monotonic() + seconds
                    self._attempt(chore.__name__.strip("_"), chore)

    def _attempt(self, name: str, chore: Callable[[], None]) -> None:
        try:
            chore()
        except Exception as error:
            if self.troubles.get(name) != str(error):
                log.error("%s: %s", name, error, exc_info=not isinstance(error, ShiproomError))
            self.troubles[name] = str(error)
        else:
            self.troubles.pop(name, None)

    def reload_config(self) -> None:
        """`repo add` and `gate install` need no restart. A broken file leaves the last good one in force."""
        stamp = self.bench.workspace.config_file.stat().st_mtime_ns
        if stamp != self._config_stamp:
            self.bench.config = self.bench.workspace.load()
            self._config_stamp = stamp

    def _patrol(self) -> None:
        take_wishes(self.bench)
        if not self.bench.database.embedded:
            self._replace_dead_workers()
        watchdog.patrol(self.bench, self._engine.under_way)

    def _replace_dead_workers(self) -> None:
        bench = self.bench
        with bench.database.writing() as db:
            workers.beat(db, bench.worker)
            silences = workers.silences(db)
        for worker in (
            w for w, seconds in silences.items() if seconds > bench.config.limits.worker_silence_seconds
        ):
            self._engine.take_over(worker)
            with bench.turn("takeover") as turn:
                letters = outbox.waiting(turn.db, worker)
                outbox.hand_over(turn.db, worker, bench.worker)
                workers.forget(turn.db, worker)
                turn.event("worker.replaced", worker=worker, by=bench.worker)
            bench.postman.take_leftovers(letters)

    def _keep_dates(self) -> None:
        calendar.keep_dates(self.bench)

    def _watch_branches(self) -> None:
        calendar.watch_branches(self.bench)

    def _prune(self) -> None:
        self._engine.prune(KEEP_JOBS)
        with self.bench.database.writing() as db:
            jobs.prune(db, int((time.time() - KEEP_JOBS.total_seconds()) * 1000))
