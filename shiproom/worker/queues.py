"""Hands jobs to the engine as slots become free, since DBOS would pick among waiting lanes at random.

A worker may start the engine late: most posts make no job, and it is slow to load.
"""

import logging
import threading
import time
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from shiproom.errors import Unavailable
from shiproom.state import jobs, workers
from shiproom.state.jobs import Job
from shiproom.worker.dispatch import next_jobs
from shiproom.worker.runner import run_job
from shiproom.workflow.context import Context

if TYPE_CHECKING:
    from shiproom.worker.engine import Engine

log = logging.getLogger(__name__)

STOP_SECONDS = 15
POLL_SECONDS = 1.0


class JobQueues:
    """Until its turn comes, a job is only a row of ours."""

    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._starting = threading.Lock()
        self._stack = ExitStack()
        self._woken = threading.Event()

    def start(self, context: Context) -> "Engine":
        from shiproom.worker.engine import Engine

        with self._starting:
            if self._engine:
                return self._engine
            engine = Engine(context.database, context.worker, context.config.limits.parallel_jobs)
            self._stack.enter_context(engine.running(partial(run_job, context), self.wake, STOP_SECONDS))
            thread = threading.Thread(target=self._run, args=(context, engine), name="dispatch", daemon=True)
            thread.start()
            self._stack.callback(thread.join, STOP_SECONDS)
            self._stack.callback(self.wake)
            self._engine = engine
            return engine

    def close(self) -> None:
        self._stack.close()

    def wake(self) -> None:
        self._woken.set()

    def take_over(self, context: Context, worker: str) -> None:
        self.start(context).take_over(worker)
        self.wake()

    def busy_workers(self) -> set[str]:
        return {each.worker for each in self._engine.dispatched() if each.worker} if self._engine else set()

    def resume_unfinished(self) -> None:
        if self._engine:
            self._engine.resume_unfinished()

    def prune(self, age: timedelta) -> None:
        if self._engine:
            self._engine.prune(age)

    def _run(self, context: Context, engine: "Engine") -> None:
        while True:
            self._woken.clear()
            if context.stopping.is_set():
                return
            pause = POLL_SECONDS
            try:
                pause = _dispatch(context, engine)
            except Exception as error:
                # The heartbeat reports a database that is out.
                if not isinstance(error, Unavailable):
                    log.exception("No job could be started.")
            self._woken.wait(pause)


def _dispatch(context: Context, engine: "Engine") -> float:
    """Returns the seconds until the next look. The write lock is taken only if a job can start."""
    now = time.time()
    with context.database.reading() as db:
        pending = jobs.pending(db)
        can_start = any(job.due_ms <= now * 1000 for job in pending) and _next(context, engine, db, pending)
    if can_start:
        with context.database.writing() as db:
            chosen = _next(context, engine, db, jobs.pending(db))
            for job in chosen:
                engine.enqueue(db, job)
        engine.wake(job.pool for job in chosen)
    return min([POLL_SECONDS, *(job.due_ms / 1000 - now for job in pending if job.due_ms > now * 1000)])


def _next(context: Context, engine: "Engine", db: Connection, pending: list[Job]) -> list[Job]:
    limit = context.config.limits.worker_silence_seconds
    living = {worker for worker, seconds in workers.silences(db).items() if seconds <= limit}
    dispatched = engine.dispatched()
    # One of ours may have a free slot for a job that none has taken yet.
    engine.wake(each.pool for each in dispatched if not each.worker)
    now_ms = int(time.time() * 1000)
    return next_jobs(pending, dispatched, {context.worker, *living}, engine.parallel_jobs, now_ms)
