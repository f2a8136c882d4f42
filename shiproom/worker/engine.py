"""DBOS queues. A job is one workflow of one step, so no upgrade can change the order of steps."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus, error
from sqlalchemy import Connection

from shiproom.errors import Unavailable
from shiproom.state.database import IDLE_TRANSACTION_SECONDS, Database, explaining_trouble
from shiproom.state.jobs import Job, Pool, Queue
from shiproom.worker.dispatch import Dispatched

log = logging.getLogger(__name__)

APPLICATION = "shiproom"
# Left to itself DBOS hashes the source, and jobs queued by an earlier release would never run.
VERSION = "1"
WORKFLOW = "job"
POLL_SECONDS = 1
# DBOS frees a lane a moment after the step in it returns.
LANE_FREE_SECONDS = (0.02, 0.08)
# By the name of its DBOS queue.
POOLS = {
    f"{queue}-bulk" if is_bulk else queue: Pool(queue, is_bulk)
    for queue in get_args(Queue)
    for is_bulk in (False, True)
}
QUEUE_NAMES = {pool: name for name, pool in POOLS.items()}

# Finding no handler, DBOS would add one that bypasses ours, and with it the masking of secrets.
logging.getLogger("dbos").addHandler(logging.NullHandler())


class _Unfinished(BaseException):
    """DBOS records any `Exception` as a workflow's end. This leaves it pending, as a crash would."""


class Engine:
    """One per process. Every worker needs its own id, which it keeps across restarts."""

    def __init__(self, database: Database, worker: str, parallel_jobs: int) -> None:
        self._url = database.url.render_as_string(hide_password=False)
        self._worker = worker
        self.parallel_jobs = parallel_jobs
        self._running = False
        self._active: list[str] = []
        self._suspects: set[str] = set()
        self._client = DBOSClient(
            system_database_url=self._url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            sys_db_idle_transaction_timeout_sec=IDLE_TRANSACTION_SECONDS,
            lazy=True,
        )

    @contextmanager
    def running(
        self, run: Callable[[str], bool], on_free: Callable[[], None], stop_seconds: int
    ) -> Iterator[None]:
        """Runs each job until `run` says that it is over. Also resumes those that this worker had begun."""
        try:
            with explaining_trouble():
                self._launch(run, on_free)
            self._running = True
            self.wake(QUEUE_NAMES)
            yield
        except error.DBOSInitializationError as failure:
            raise Unavailable(f"The job engine did not start: {failure}") from failure
        finally:
            self._running = False
            # Asked to wait at all, DBOS waits a whole second.
            if self._active:
                time.sleep(2 * sum(LANE_FREE_SECONDS))
            wait = stop_seconds if self._active else 0
            # It would complain of a job that it claims as it stops. That one is resumed like any other.
            logging.getLogger("dbos").setLevel(logging.CRITICAL)
            DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=wait)
            self._client.destroy()

    def enqueue(self, db: Connection, job: Job) -> None:
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            # DBOS never runs an id twice, and a backup may bring back a job that it has run.
            "workflow_id": f"{job.id}:{uuid.uuid4().hex}",
            "app_version": VERSION,
            "queue_name": QUEUE_NAMES[job.pool],
            "queue_partition_key": job.lane,
        }
        self._client.enqueue_in_transaction(db, options, job.id)

    def wake(self, pools: Iterable[Pool]) -> None:
        if self._running:
            for pool in set(pools):
                DBOS.wake_queue(QUEUE_NAMES[pool])

    def take_over(self, worker: str) -> None:
        DBOS.recover_workflows([worker])
        self.wake(QUEUE_NAMES)

    def dispatched(self) -> list[Dispatched]:
        """The jobs that the engine is running, or is about to."""
        return [
            Dispatched(
                each.workflow_id.partition(":")[0],
                POOLS[str(each.queue_name)],
                str(each.queue_partition_key),
                str(each.executor_id) if each.status == "PENDING" else "",
            )
            for each in self._list(status=["PENDING", "ENQUEUED"])
        ]

    def resume_unfinished(self) -> None:
        """Put a job back at the head of its lane, if we hold it and twice in a row are not running it.

        DBOS itself would do that only at the next start.
        """
        held = {job.workflow_id for job in self._list(status="PENDING", executor_id=self._worker)}
        idle = held.difference(self._active)
        unfinished, self._suspects = idle & self._suspects, idle - self._suspects
        if unfinished:
            with explaining_trouble():
                self._client.resume_workflows(list(unfinished))
            self.wake(QUEUE_NAMES)

    def prune(self, age: timedelta) -> None:
        before = (datetime.now(UTC) - age).isoformat()
        if old := self._list(status=["SUCCESS", "ERROR", "CANCELLED"], completed_before=before, limit=1000):
            with explaining_trouble():
                self._client.delete_workflows([job.workflow_id for job in old])

    def _list(self, **which: Any) -> list[WorkflowStatus]:
        with explaining_trouble():
            return self._client.list_workflows(**which, load_input=False, load_output=False)

    def _launch(self, run: Callable[[str], bool], on_free: Callable[[], None]) -> None:
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": self._url,
                "application_version": VERSION,
                "executor_id": self._worker,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
                # A takeover waits for the rows that the lost worker had locked.
                "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
                "use_listen_notify": False,
            }
        )

        @DBOS.step(name="run")
        def step(job_id: str) -> None:
            try:
                is_over = run(job_id)
            except Exception as error:
                log.warning("A job's end could not be stored, so it will run again: %s", error)
                is_over = False
            if not is_over:
                raise _Unfinished

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def workflow(job_id: str) -> None:
            workflow_id = str(DBOS.workflow_id)
            self._active.append(workflow_id)
            try:
                step(job_id)
            finally:
                threading.Thread(target=self._follow, args=(workflow_id, on_free), daemon=True).start()

        DBOS.launch()
        for queue in POOLS:
            DBOS.register_queue(
                queue,
                partition_concurrency=1,
                worker_concurrency=self.parallel_jobs,
                polling_interval_sec=POLL_SECONDS,
                on_conflict="always_update",
            )

    def _follow(self, workflow_id: str, on_free: Callable[[], None]) -> None:
        """Have the next job start without waiting for a poll."""
        try:
            for delay in LANE_FREE_SECONDS:
                time.sleep(delay)
                on_free()
        finally:
            self._active.remove(workflow_id)
