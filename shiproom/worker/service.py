"""One worker: the listener, the job engine, the outbox sender and the clock, started and stopped together."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from shiproom.bot.addressing import AddressingPolicy, Owners, Sender
from shiproom.bot.router import Router
from shiproom.bot.template_rooms import open_template_rooms
from shiproom.chat.protocol import OVERLAP_MS, Chat
from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.repo import sweep_scratch
from shiproom.roles.registry import JOB_KINDS
from shiproom.roles.scout.audit.commands import start_requested_audits
from shiproom.roles.scout.probing import watch_endpoints
from shiproom.roles.scout.pulls.watch import watch_forges
from shiproom.signing.protocol import Signing
from shiproom.state import jobs, memos, outbox, workers
from shiproom.state.database import Database
from shiproom.state.delivery import OutboxSender
from shiproom.templates.template import Template
from shiproom.worker import reminders, watchdog
from shiproom.worker.queues import STOP_SECONDS, JobQueues
from shiproom.workflow.context import Context
from shiproom.workflow.transaction import Origin, open_transaction

log = logging.getLogger(__name__)

PATROL_SECONDS = 2
RETRY_SECONDS = 5
BEATS_IN_A_SILENCE = 6
KEEP_JOBS = timedelta(days=7)


@dataclass(frozen=True)
class Parts:
    """What `cli` has opened for a worker, which holds its lock already."""

    workspace: Workspace
    template: Template
    database: Database
    chat: Chat
    signing: Signing
    worker: str
    clock: Callable[[], float] = time.time
    sandboxed: bool = True


@dataclass(frozen=True)
class PeriodicTask:
    name: str
    first_after: float
    seconds: float
    do: Callable[[], None]


class Service:
    def __init__(self, parts: Parts, hold_name: Callable[[], None]) -> None:
        self._hold_name = hold_name
        config = parts.workspace.load()
        policy = AddressingPolicy(parts.template, parts.chat.accounts)
        ours = Sender("agent", next(iter(parts.chat.accounts.values())).id)
        self._queues = JobQueues()
        self.context = Context(
            **vars(parts),
            config=config,
            queues=self._queues,
            job_kinds=JOB_KINDS,
            outbox_sender=OutboxSender(
                parts.database,
                parts.chat,
                parts.worker,
                lambda db, item: watchdog.late_answer(self.context, db, item),
            ),
            admits_agents=lambda agent: policy.decide(agent, ours, None, Owners(config.lead_id)),
        )
        self.router = Router(self.context, policy, self._join())
        self._config_stamp = 0
        # Chore: what went wrong the last time it ran.
        self.troubles: dict[str, str] = {}

    @contextmanager
    def running(self, *, unattended: bool, brief: bool = False) -> Iterator["Service"]:
        """A worker that stays up unattended also watches repositories and endpoints, and tidies the database.

        A brief one runs no job until its owner calls `run_jobs`.
        """
        context = self.context
        sweep_scratch()
        context.outbox_sender.look()
        with ExitStack() as stack:
            stack.callback(self._attempt, "leaving", self._leave)
            stack.callback(_start("outbox", context.outbox_sender.run).join, STOP_SECONDS)
            stack.callback(context.outbox_sender.stop)
            stack.callback(self._queues.close)
            stack.callback(context.stopping.set)
            if not brief:
                self._queues.start(context)
            open_template_rooms(context, self.router)
            self._recover_from_git()
            reminders.keep_dates(context)
            for task in self._tasks(unattended):
                stack.callback(_start(task.name, partial(self._repeat, task)).join, STOP_SECONDS)
            stack.callback(context.stopping.set)
            yield self

    def run_jobs(self) -> None:
        """Start the engine, if a job is due."""
        if self._has_due_jobs():
            self._queues.start(self.context)

    def reload_config(self) -> None:
        """`repo add` and `gate install` need no restart. A broken file leaves the last good one in force."""
        stamp = self.context.workspace.config_file.stat().st_mtime_ns
        if stamp != self._config_stamp:
            self.context.config = self.context.workspace.load()
            self._config_stamp = stamp

    def _tasks(self, unattended: bool) -> list[PeriodicTask]:
        context, limits = self.context, self.context.config.limits
        beat = limits.worker_silence_seconds / BEATS_IN_A_SILENCE
        always = [
            PeriodicTask("listening", 0, 1, partial(context.chat.listen, self.router, context.stopping)),
            PeriodicTask("configuration", 0.5, 0.5, self.reload_config),
            # The heartbeat is a real write, so it is also what notices a full disk.
            PeriodicTask("database", beat, beat, partial(watchdog.beat, context, self._queues)),
            PeriodicTask("worker name", beat, beat, self._hold_name),
            PeriodicTask("watchdog", 0, PATROL_SECONDS, self._patrol),
            PeriodicTask("calendar", 10, 30, partial(reminders.keep_dates, context)),
        ]
        watch = limits.watch_seconds
        upkeep = [
            PeriodicTask("watching", min(watch, 10), watch, partial(reminders.watch_branches, context)),
            PeriodicTask("probing", 1, min(watch, 10), partial(watch_endpoints, context)),
            PeriodicTask("forges", 1, limits.forge_seconds, partial(watch_forges, context)),
            PeriodicTask("tidying", 10, 600, self._prune),
        ]
        return always + upkeep if unattended else always

    def _repeat(self, task: PeriodicTask) -> None:
        pause = task.first_after
        while not self.context.stopping.wait(pause):
            self._attempt(task.name, task.do)
            pause = min(task.seconds, RETRY_SECONDS) if task.name in self.troubles else task.seconds

    def _attempt(self, name: str, do: Callable[[], None]) -> None:
        try:
            do()
        except Exception as error:
            if self.troubles.get(name) != str(error):
                log.error("%s: %s", name, error, exc_info=not isinstance(error, ShiproomError))
            self.troubles[name] = str(error)
        else:
            if self.troubles.pop(name, None) is not None:
                log.info("%s: working again", name)

    def _join(self) -> int:
        """Sign in to the database. Returns the time from which posts count."""
        context = self.context
        with context.database.writing() as db:
            workers.require_own_database(db, context.config.id)
            workers.beat(db, context.worker)
            outbox.hand_over(db, context.worker, context.worker)
            since_ms = memos.LISTEN_SINCE_MS.get(db)
            if since_ms is None:
                # A new or restored database must not obey again all that was said before it.
                since_ms = int(time.time() * 1000) + OVERLAP_MS
                memos.LISTEN_SINCE_MS.put(db, since_ms)
                memos.DATABASE_REPLACED.put(db, True)
            return since_ms

    def _leave(self) -> None:
        with self.context.database.writing() as db:
            workers.leave(db, self.context.worker)

    def _recover_from_git(self) -> None:
        with open_transaction(self.context, "start") as tx:
            if replaced := memos.DATABASE_REPLACED.changed(tx.db, None):
                tx.event("database.replaced")
                tx.post("scout", tx.intake, "common.database-replaced")
            if (replaced or memos.PAUSED_BY.get(tx.db)) and not jobs.pending(tx.db, kind="recover-pause"):
                tx.enqueue("recover-pause", "pause", Origin("scout"))
            gated = {name for name, repo in self.context.config.repos.items() if repo.pin}
            used = gated | (set(memos.LAST_SCAN.every(tx.db)) & set(self.context.config.repos))
            if used - set(memos.NUMBERS_RECOVERED.every(tx.db)) and not jobs.pending(tx.db, kind="recover"):
                tx.enqueue("recover", "scan", Origin("scout"))

    def _patrol(self) -> None:
        self.context.outbox_sender.look()
        start_requested_audits(self.context)
        if self._has_due_jobs():
            self._queues.resume_unfinished()
        watchdog.patrol(self.context)

    def _has_due_jobs(self) -> bool:
        with self.context.database.reading() as db:
            return any(job.due_ms <= time.time() * 1000 for job in jobs.pending(db))

    def _prune(self) -> None:
        self._queues.prune(KEEP_JOBS)
        with self.context.database.writing() as db:
            jobs.prune(db, int((time.time() - KEEP_JOBS.total_seconds()) * 1000))


def _start(name: str, body: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=body, name=name, daemon=True)
    thread.start()
    return thread
