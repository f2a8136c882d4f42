"""A workspace whose reviews and pushes stop at gates, so that a test chooses what overtakes what.

Git, the signer, the hook, the engine and the database are real. Only the verdict of the checks is chosen.
"""

import queue
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from shiproom.errors import Interrupted
from shiproom.llm.providers import FailureKind, ModelFailure
from shiproom.roles.reviewer import checks
from shiproom.signing.signer import Signer
from shiproom.state import inbox, jobs, leases, outbox
from shiproom.worker import runner
from shiproom.workflow.attempt import JobAttempt
from tests.support.people import eventually


@dataclass(eq=False)
class Stop:
    """A job that stands at a gate: `checks`, `approve` or `ship`. It ignores being cancelled."""

    gate: str
    run: JobAttempt
    word: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)
    open: bool = False


class Gates:
    def __init__(self, rig, monkeypatch):
        self.rig = rig
        self.stops = []
        # Finding: the lease that the signer granted last.
        self.granted = {}
        self.signed_without_the_role = []
        self._runs = {}
        # A job at a gate never rests, so a restart must not wait for that.
        monkeypatch.setattr(rig, "settle", self.settle)
        for kind in ("review", "ship"):
            handler = runner.JOBS[kind]
            monkeypatch.setitem(runner.JOBS, kind, replace(handler, run=self._noting(handler.run)))
        monkeypatch.setattr(checks, "run_checks", lambda *_: self._verdict())
        for name in ("grant_lease", "approve", "ship"):
            monkeypatch.setattr(Signer, name, _around(getattr(Signer, name), getattr(self, f"_{name}")))

    def let_go(self, stop, word=""):
        stop.open = True
        stop.word.put(word)

    def settle(self, post_id=""):
        eventually(lambda: self._still(post_id), 120, "every job to end or reach a gate")

    def _still(self, post_id):
        with self.rig.database.writing() as db:
            held = [stop.run for stop in self.stops if not stop.open]
            if len(held) != len(self._runs) or (post_id and not inbox.seen(db, post_id)):
                return False
            lanes = {(run.job.queue, run.job.lane) for run in held}
            due = (job for job in jobs.pending(db) if job.due_ms < (time.time() + 600) * 1000)
            moving = any((job.queue, job.lane) not in lanes for job in due)
            return not (moving or leases.overdue(db) or outbox.count_waiting(db))

    def _noting(self, job):
        def noted(run):
            self._runs[threading.get_ident()] = run
            try:
                job(run)
            finally:
                del self._runs[threading.get_ident()]

        return noted

    def _wait(self, gate):
        stop = Stop(gate, self._runs[threading.get_ident()])
        self.stops.append(stop)
        try:
            while not stop.run.context.stopping.is_set():
                with suppress(queue.Empty):
                    return stop.word.get(timeout=0.05)
            raise Interrupted("The worker is stopping.")
        finally:
            self.stops.remove(stop)

    def _verdict(self):
        word = self._wait("checks")
        if word == "quota":
            raise ModelFailure(FailureKind.QUOTA, "The quota is spent.", 3600)
        return checks.CheckReport((checks.CheckResult("tests", word, "As chosen.", ""),))

    def _grant_lease(self, original, signer, lease):
        original(signer, lease)
        self.granted[lease.finding] = lease.reviewer, lease.token

    def _approve(self, original, signer, request):
        self._wait("approve")
        late = self.granted[request.finding] != (request.reviewer, request.token)
        approved = original(signer, request)
        if late:
            self.signed_without_the_role.append(request)
        return approved

    def _ship(self, original, signer, *arguments):
        self._wait("ship")
        return original(signer, *arguments)


def _around(original, wrapper):
    return lambda *arguments: wrapper(original, *arguments)
