"""DBOS queues. A job is one workflow of one step, so no upgrade can change the order of steps."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import get_args

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Connection

from shiproom.state.database import Database
from shiproom.state.jobs import Job, Queue

APPLICATION = "shiproom"
# Left to itself DBOS hashes the source, and jobs queued by an earlier release would never run.
VERSION = "1"
WORKFLOW = "job"
POLL_SECONDS = 0.5
# DBOS frees a lane a moment after the step in it returns.
LANE_FREE_SECONDS = (0.02, 0.1)


class Engine:
    """One per process. Every worker needs its own id, which it keeps across restarts."""

    def __init__(self, database: Database, worker: str, parallel_jobs: int) -> None:
        url = database.url.render_as_string(hide_password=False)
        self._parallel_jobs = parallel_jobs
        self._url = url
        self._running = False
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": url,
                "application_version": VERSION,
                "executor_id": worker,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
                "use_listen_notify": False,
            }
        )
        self._client = DBOSClient(
            system_database_url=url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
        )

    def start(self, run: Callable[[str], None]) -> None:
        """Also resumes the jobs that this worker had begun."""
        step = DBOS.step(name="run")(lambda job_id: run(job_id))

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def workflow(job_id: str) -> None:
            step(job_id)
            for delay in LANE_FREE_SECONDS:
                threading.Timer(delay, self.wake).start()

        DBOS.launch()
        for queue in get_args(Queue):
            DBOS.register_queue(
                queue,
                partition_concurrency=1,
                worker_concurrency=self._parallel_jobs,
                polling_interval_sec=POLL_SECONDS,
                on_conflict="always_update",
            )
        self._running = True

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

    def wake(self) -> None:
        if self._running:
            for queue in get_args(Queue):
                DBOS.wake_queue(queue)

    def take_over(self, worker: str) -> None:
        DBOS.recover_workflows([worker])

    def under_way(self, job_ids: list[str]) -> set[str]:
        """Those of these jobs that the engine will still run, or is running."""
        found = self._client.list_workflows(
            workflow_ids=job_ids,
            status=["PENDING", "ENQUEUED", "DELAYED"],
            load_input=False,
            load_output=False,
        )
        return {status.workflow_id for status in found}

    def prune(self, age: timedelta) -> None:
        old = self._client.list_workflows(
            status=["SUCCESS", "ERROR"],
            completed_before=(datetime.now(UTC) - age).isoformat(),
            limit=1000,
            load_input=False,
            load_output=False,
        )
        if old:
            self._client.delete_workflows([status.workflow_id for status in old])

    def stop(self, wait_seconds: int) -> None:
        self._running = False
        DBOS.destroy(destroy_registry=True, workflow_completion_timeout_sec=wait_seconds)
        self._client.destroy()
