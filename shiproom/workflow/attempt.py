"""One attempt at one job."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from shiproom import scanner
from shiproom.errors import Interrupted, Unavailable
from shiproom.signing.folder import private_paths
from shiproom.state import findings, jobs, leases, outbox
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job
from shiproom.testrun import TestRunner
from shiproom.workflow import batch_answer, progress_pace
from shiproom.workflow.context import Context
from shiproom.workflow.retries import RoleExpired
from shiproom.workflow.transaction import Origin, Place, Transaction, open_transaction

CHECK_SECONDS = 0.5


class JobAttempt:
    def __init__(self, context: Context, job: Job) -> None:
        self.context = context
        self.job = job
        self.origin = Origin(**job.payload["origin"])
        # The scout speaks for a job that another release queued.
        role = context.job_kinds[job.kind].role if job.kind in context.job_kinds else "scout"
        self.agent = context.key(job.payload.get("agent") or role)
        # The post of the order with a list that this job serves, if any. Its one answer takes all the news.
        self.batch = batch_answer.order_of(job)
        self.lease: leases.Lease | None = None
        self._started = self._checked = time.monotonic()
        self._wanted = True
        self._stage = self._shown_stage = ""
        self._shown_at: float | None = None

    def __getitem__(self, name: str) -> Any:
        return self.job.payload[name]

    def finding(self) -> Finding:
        with self.context.database.reading() as db:
            finding = findings.get(db, self.job.finding)
        if finding is None:
            raise Interrupted(f"{self.job.finding} is gone.")
        return finding

    def place(self, tx: Transaction) -> Place:
        """Answers go under the post that asked. Other news of a finding goes to its room."""
        if self.job.finding and self.job.queue == "work" and "question" not in self.job.payload:
            return tx.room_of(tx.finding(self.job.finding))
        return self.origin.place if self.origin.room_id else tx.intake

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with open_transaction(self.context, self.job.trace) as tx:
            if not jobs.wanted(tx.db, self.job):
                raise Interrupted("The job was cancelled.")
            yield tx

    @contextmanager
    def final_transaction(self, *, regardless: bool = False) -> Iterator[Transaction]:
        """The job's last transaction. A cancelled job, or a second runner of one, gets no further.

        `regardless` is for recording what has already happened in Git.
        """
        with open_transaction(self.context, self.job.trace) as tx:
            if not jobs.finish(tx.db, self.job) and not regardless:
                raise Interrupted("The job was cancelled.")
            self.close_progress(tx, "common.progress-ended")
            yield tx

    def stage(self, doing: str, *, seconds: int = 0) -> None:
        """Progress was made. `seconds` is the deadline of what comes next, if it has its own."""
        self._stage = doing
        if self.lease:
            with self.transaction() as tx:
                if not leases.renew(tx.db, self.lease, self.context.config.limits.lease_seconds + seconds):
                    raise RoleExpired(f"{self.agent} made no progress before its deadline.")
        self.check()

    def check(self) -> None:
        if self.should_stop():
            raise Interrupted("The job was stopped.")

    def should_stop(self) -> bool:
        """Slow work calls this often."""
        now = time.monotonic()
        if self._wanted and now - self._checked > CHECK_SECONDS:
            self._checked = now
            with self.context.database.reading() as db:
                self._wanted = jobs.wanted(db, self.job)
        return self.context.stopping.is_set() or not self._wanted

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        """From a thread of its own, since the job's may wait for minutes in one call."""
        ended = threading.Event()

        def follow() -> None:
            while not ended.wait(CHECK_SECONDS):
                with suppress(Interrupted, Unavailable):
                    self.update_progress(time.monotonic() - self._started)

        threading.Thread(target=follow, name="progress", daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def update_progress(self, seconds: float) -> None:
        is_due = progress_pace.is_due(seconds, self._shown_at, self._stage != self._shown_stage)
        if self._stage and is_due and not self.job.is_routine:
            self._shown_at, self._shown_stage = seconds, self._stage
            with self.transaction() as tx:
                # While the chat is out of reach, edits must not pile up.
                if not outbox.count_waiting(tx.db, slot=self._slot):
                    self._show(tx, "common.progress", seconds)

    def close_progress(self, tx: Transaction, message: str) -> None:
        if self._shown_stage or outbox.latest_post(tx.db, self._slot):
            self._show(tx, message, time.monotonic() - self._started)

    def tests(self, repo: str) -> TestRunner:
        context, settings = self.context, self.context.repository(repo)
        # Beginning a test run is progress, so a suite may take longer than a lease.
        seconds = settings.test_seconds * (2 if settings.setup else 1)
        return TestRunner(
            context.mirror(repo),
            settings,
            context.workspace.cache_dir,
            self.should_stop,
            hidden=private_paths(context.workspace),
            sandboxed=context.sandboxed,
            before_each=lambda: self.stage(self._stage, seconds=seconds),
        )

    def scan(self, folder: Path, options: scanner.Options | None = None) -> scanner.ScanReport:
        options, cache = options or self.context.scan_options(), self.context.workspace.scan_cache_dir
        return scanner.scan(folder, options, cache=cache, should_stop=self.should_stop)

    @property
    def _slot(self) -> str:
        return f"progress:{self.job.id}"

    def _show(self, tx: Transaction, message: str, seconds: float) -> None:
        if self.batch:
            if message == "common.progress":
                batch_answer.waiting(tx, self.job, self._stage)
            return
        finding, place = findings.get(tx.db, self.job.finding), self.place(tx)
        # A campaign's summary speaks for its findings, except in a room that one has to itself.
        if finding and finding.campaign and (finding.is_quiet or place.room_id != finding.room_id):
            return
        values: dict[str, Any] = {"job": self.job, "doing": self._stage, "elapsed": _elapsed(seconds)}
        tx.post(self.agent, place, message, action="revise", slot=self._slot, **values)


def _elapsed(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
