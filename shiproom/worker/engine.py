"""DBOS queues. A job is one workflow of one step, so no upgrade can change the order of steps."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowStatus, error
from sqlalchemy import Connection

from shiproom.errors import Unavailable
from shiproom.state.database import Database, explaining_trouble
from shiproom.state.jobs import Job, Queue

log = logging.getLogger(__name__)

APPLICATION = "shiproom"
# Left to itself DBOS hashes the source, and jobs queued by an earlier release would never run.
VERSION = "1"
WORKFLOW = "job"
POLL_SECONDS = 1
# DBOS frees a lane a moment after the step in it returns.
LANE_FREE_SECONDS = (0.02, 0.08)

# Finding no handler, DBOS would add one that bypasses ours, and with it the masking of secrets.
logging.getLogger("dbos").addHandler(logging.NullHandler())


class _Unfinished(BaseException):
    """DBOS records any `Exception` as a workflow's end. This leaves it pending, as a crash would."""


class Engine:
    """One per process. Every worker needs its own id, which it keeps across restarts."""

    def __init__(self, database: Database, worker: str, parallel_jobs: int) -> None:
        self._url = database.url.render_as_string(hide_password=False)
        self._worker = worker
        self._parallel_jobs = parallel_jobs
        self._running = False
        self._active: list[str] = []
        self._suspects: set[str] = set()
        self._client = DBOSClient(
            system_database_url=self._url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    @contextmanager
    def running(self, run: Callable[[str], bool], stop_seconds: int) -> Iterator[None]:
        """Runs each job until `run` says that it is over. Also resumes those that this worker had begun."""
        try:
            with explaining_trouble():
                self._launch(run)
            self._running = True
            self.wake()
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

    def enqueue(self, db: Connection, job: Job, place: int, delay: float) -> None:
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "workflow_id": job.id,
            "app_version": VERSION,
            "queue_name": job.queue,
            "queue_partition_key": job.lane,
            # Older SQLite has whole-second timestamps, which would shuffle a lane.
            "priority": place,
        }
        if delay > 0:
            options["delay_seconds"] = delay
        self._client.enqueue_in_transaction(db, options, job.id)

    def wake(self, queues: Iterable[Queue] = get_args(Queue)) -> None:
        if self._running:
            for queue in queues:
                DBOS.wake_queue(queue)

    def take_over(self, worker: str) -> None:
        DBOS.recover_workflows([worker])
        self.wake()

    def under_way(self) -> set[str]:
        """The jobs that the engine will still run, or is running."""
        return {job.workflow_id for job in self._list(status=["PENDING", "ENQUEUED", "DELAYED"])}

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
            self.wake()

    def prune(self, age: timedelta) -> None:
        before = (datetime.now(UTC) - age).isoformat()
        if old := self._list(status=["SUCCESS", "ERROR", "CANCELLED"], completed_before=before, limit=1000):
            with explaining_trouble():
                self._client.delete_workflows([job.workflow_id for job in old])

    def _list(self, **which: Any) -> list[WorkflowStatus]:
        with explaining_trouble():
            return self._client.list_workflows(**which, load_input=False, load_output=False)

    def _launch(self, run: Callable[[str], bool]) -> None:
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": self._url,
                "application_version": VERSION,
                "executor_id": self._worker,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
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
            self._active.append(job_id)
            try:
                step(job_id)
            finally:
                threading.Thread(target=self._follow, args=(job_id,), daemon=True).start()

        DBOS.launch()
        for queue in get_args(Queue):
            DBOS.register_queue(
                queue,
                partition_concurrency=1,
                worker_concurrency=self._parallel_jobs,
                polling_interval_sec=POLL_SECONDS,
                on_conflict="always_update",
            )

    def _follow(self, job_id: str) -> None:
        """Start the next job of the lane without waiting for a poll."""
        try:
            for delay in LANE_FREE_SECONDS:
                time.sleep(delay)
                self.wake()
        finally:
            self._active.remove(job_id)
