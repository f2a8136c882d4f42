"""One attempt at one job."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shiproom import scanner
from shiproom.errors import Interrupted
from shiproom.roles.bench import Bench
from shiproom.roles.job_kinds import JOB_KINDS
from shiproom.roles.remedies import RoleExpired
from shiproom.roles.testing import TestRunner
from shiproom.roles.turn import Origin, Place, Turn
from shiproom.state import findings, jobs, leases, outbox
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job

CHECK_SECONDS = 0.5
# Work shorter than this needs no progress post.
QUIET_SECONDS = 8


class Run:
    def __init__(self, bench: Bench, job: Job) -> None:
        self.bench = bench
        self.job = job
        self.origin = Origin(**job.payload["origin"])
        self.agent = bench.key(job.payload.get("agent") or JOB_KINDS.get(job.kind, ("scout",))[0])
        self.lease: leases.Lease | None = None
        self._started = self._checked = time.monotonic()
        self._wanted = True
        self._stage = self._shown_stage = ""

    def __getitem__(self, name: str) -> Any:
        return self.job.payload[name]

    def finding(self) -> Finding:
        with self.bench.database.reading() as db:
            finding = findings.get(db, self.job.finding)
        if finding is None:
            raise Interrupted(f"{self.job.finding} is gone.")
        return finding

    def place(self, turn: Turn) -> Place:
        """Answers go under the post that asked. Other news of a finding goes to its room."""
        if self.job.finding and self.job.queue == "work" and self.job.kind != "answer":
            return turn.room_of(turn.finding(self.job.finding))
        return self.origin.place if self.origin.room_id else turn.intake

    @contextmanager
    def meanwhile(self) -> Iterator[Turn]:
        with self.bench.turn(self.job.trace) as turn:
            if not jobs.wanted(turn.db, self.job):
                raise Interrupted("The job was cancelled.")
            yield turn

    @contextmanager
    def finishing(self, *, regardless: bool = False) -> Iterator[Turn]:
        """The job's last transaction. A cancelled job, or a second runner of one, gets no further.

        `regardless` is for recording what has already happened in Git.
        """
        with self.bench.turn(self.job.trace) as turn:
            if not jobs.finish(turn.db, self.job) and not regardless:
                raise Interrupted("The job was cancelled.")
            self.close_progress(turn, "common.progress-ended")
            yield turn

    def stage(self, doing: str, *, seconds: int = 0) -> None:
        """Progress was made. `seconds` is the deadline of what comes next, if it has its own."""
        self._stage = doing
        if self.lease:
            with self.meanwhile() as turn:
                if not leases.renew(turn.db, self.lease, self.bench.config.limits.lease_seconds + seconds):
                    raise RoleExpired(f"{self.agent} made no progress before its deadline.")
        self.check()

    def check(self) -> None:
        if self.should_stop():
            raise Interrupted("The job was stopped.")

    def should_stop(self) -> bool:
        """Slow work calls this often, which also keeps its progress post current."""
        now = time.monotonic()
        if self._wanted and now - self._checked > CHECK_SECONDS:
            self._checked = now
            with self.bench.database.reading() as db:
                self._wanted = jobs.wanted(db, self.job)
            if self._wanted and self._stage != self._shown_stage and now - self._started > QUIET_SECONDS:
                self._shown_stage = self._stage
                with self.bench.turn(self.job.trace) as turn:
                    self._show(turn, "common.progress")
        return self.bench.stopping.is_set() or not self._wanted

    def close_progress(self, turn: Turn, message: str) -> None:
        if self._shown_stage or outbox.latest_post(turn.db, self._slot):
            self._show(turn, message)

    def tests(self, repo: str) -> TestRunner:
        bench, settings = self.bench, self.bench.repository(repo)
        # Beginning a test run is progress, so a suite may take longer than a lease.
        seconds = settings.test_seconds * (2 if settings.setup else 1)
        return TestRunner(
            bench.mirror(repo),
            settings,
            bench.workspace.cache_dir,
            self.should_stop,
            hidden=(bench.workspace.root,),
            sandboxed=bench.sandboxed,
            before_each=lambda: self.stage(self._stage, seconds=seconds),
        )

    def scan(self, folder: Path) -> scanner.Report:
        return scanner.scan(folder, self.bench.scan_options(), should_stop=self.should_stop)

    @property
    def _slot(self) -> str:
        return f"progress:{self.job.id}"

    def _show(self, turn: Turn, message: str) -> None:
        seconds = round(time.monotonic() - self._started)
        values: dict[str, Any] = {"job": self.job, "doing": self._stage, "seconds": seconds}
        turn.post(self.agent, self.place(turn), message, action="revise", slot=self._slot, **values)
