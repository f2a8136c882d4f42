"""The job engine, which a worker may start late, since most posts make no job and it is slow to load."""

import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from shiproom.state import jobs
from shiproom.state.jobs import Job
from shiproom.worker.runner import run_job
from shiproom.workflow.context import Context
from shiproom.workflow.transaction import open_transaction

if TYPE_CHECKING:
    from shiproom.worker.engine import Engine

STOP_SECONDS = 15


class JobQueues:
    """Until it is started, a job is only a row of ours."""

    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._starting = threading.Lock()
        self._stack = ExitStack()

    def start(self, context: Context) -> "Engine":
        from shiproom.worker.engine import Engine

        with self._starting:
            if self._engine:
                return self._engine
            engine = Engine(context.database, context.worker, context.config.limits.parallel_jobs)
            self._stack.enter_context(engine.running(partial(run_job, context), STOP_SECONDS))
            self._adopt(context, engine)
            return engine

    def close(self) -> None:
        self._stack.close()

    def enqueue(self, db: Connection, job: Job, place: int, delay: float) -> None:
        if self._engine:
            self._engine.enqueue(db, job, place, delay)

    def wake(self, queues: Iterable[jobs.Queue]) -> None:
        if self._engine:
            self._engine.wake(queues)

    def take_over(self, context: Context, worker: str) -> None:
        engine = self.start(context)
        engine.take_over(worker)
        self._adopt(context, engine)

    def resume_unfinished(self) -> None:
        if self._engine:
            self._engine.resume_unfinished()

    def prune(self, age: timedelta) -> None:
        if self._engine:
            self._engine.prune(age)

    def _adopt(self, context: Context, engine: "Engine") -> None:
        """Queue the jobs that the engine has never heard of: from a backup, or from before its start."""
        with open_transaction(context, "start") as tx:
            # Under the write lock, so that no new job gets ahead of these in its lane.
            self._engine, known = engine, engine.under_way()
            for job in jobs.pending(tx.db):
                if job.id not in known and jobs.finish(tx.db, job):
                    delay = max(job.due_ms / 1000 - time.time(), 0)
                    tx.schedule(job, delay=delay, note=job.note, failures=job.failures, starts=job.starts)
