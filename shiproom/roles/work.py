"""Runs a job, and decides what follows when it fails."""

import logging
import time
from collections.abc import Callable

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles import flow, lifecycle
from shiproom.roles.bench import Bench
from shiproom.roles.migrator import submitting, writing
from shiproom.roles.papers import Stalled
from shiproom.roles.remedies import calls_for_backup, is_over_budget, remedy_for
from shiproom.roles.reviewer import reviewing, role
from shiproom.roles.run import Run
from shiproom.roles.scout import answering, auditing, inventory, scanning, starting
from shiproom.roles.shipper import authority, landing
from shiproom.roles.turn import Turn
from shiproom.state import jobs, leases
from shiproom.state.database import DATABASE_TROUBLE

log = logging.getLogger(__name__)

JOBS: dict[str, Callable[[Run], None]] = {
    "scan": scanning.scan,
    "recover": scanning.recover,
    "audit": auditing.audit,
    "answer": answering.answer,
    "open-room": starting.open_room,
    "inventory": inventory.refresh,
    "admit": starting.admit_people,
    "plan": writing.plan,
    "fix": writing.fix,
    "submit": submitting.submit,
    "review": reviewing.review,
    "ship": landing.ship,
    "revert": landing.revert,
    "accept-risk": landing.accept_risk,
    "withdraw": authority.withdraw,
    "pause": authority.pause,
    "delegate": authority.delegate,
}

# A job that takes its worker down, as by using up the memory, must not do so for ever.
MOST_STARTS = 12


def run_job(bench: Bench, job_id: str) -> None:
    if bench.stopping.is_set():
        # It stays pending, and the next watchdog to look queues it again.
        return
    with bench.database.writing() as db:
        job = jobs.claim(db, job_id)
    if job is None:
        return
    run, began = Run(bench, job), time.monotonic()
    context = {"trace": job.trace, "job": job.kind, "finding": job.finding}
    log.info("Job started", extra=context)
    try:
        _require_runnable(run)
        JOBS[job.kind](run)
    except Exception as error:
        expected = isinstance(error, ShiproomError | OSError)
        log.warning("Job stopped: %s", error, exc_info=not expected, extra=context)
        with bench.turn(job.trace) as turn:
            fail(turn, run, error)
    else:
        log.info("Job done in %.1f s", time.monotonic() - began, extra=context)


def fail(turn: Turn, run: Run, error: Exception) -> None:
    """End this attempt and arrange what follows, unless the job is cancelled or someone else's by now."""
    run.close_progress(turn, "common.progress-stopped")
    if not jobs.finish(turn.db, run.job):
        return
    if run.job.kind == "review":
        leases.release(turn.db, run.job.finding)
    try:
        with turn.tentatively():
            _recover(turn, run, error)
    except (Unavailable, *DATABASE_TROUBLE):
        raise
    except Exception:
        # Running it again would end here again. The watchdog reports a finding that this leaves behind.
        log.exception("A failed job could not be handed on.", extra={"trace": run.job.trace})


def _require_runnable(run: Run) -> None:
    if run.job.starts > MOST_STARTS:
        raise ShiproomError(f"It was cut off {MOST_STARTS} times. The worker may be running out of memory.")
    if run.job.kind not in JOBS:
        raise ShiproomError("Another release of shiproom queued it, and this one does not know it.")


def _recover(turn: Turn, run: Run, error: Exception) -> None:
    job = run.job
    if run.bench.stopping.is_set():
        turn.schedule(job, failures=job.failures)
        return
    remedy = remedy_for(error, job.failures, job.trace)
    code = error.code if isinstance(error, Refused) else type(error).__name__
    turn.event("job.failed", job.finding, job=job.kind, code=code, reason=remedy.reason, then=remedy.action)
    if job.kind == "review" and calls_for_backup(error) and role.take_over(turn, job, remedy.reason):
        return
    if remedy.action == "give up":
        _give_up(turn, run, remedy.reason, is_over_budget(error))
        return
    turn.schedule(job, delay=remedy.delay, note=remedy.reason, failures=remedy.failures)
    if remedy.tell and (job.finding or run.origin.room_id):
        turn.post(
            run.agent, run.place(turn), "common.waiting", job=job, reason=remedy.reason, delay=remedy.delay
        )


def _give_up(turn: Turn, run: Run, reason: str, over_budget: bool) -> None:
    job = run.job
    if job.kind in flow.RETRY_EVENTS and lifecycle.allows("stall", turn.finding(job.finding).state):
        stalled = Stalled(job=job.kind, payload=job.payload)
        advice = "extend" if over_budget else "retry"
        finding = turn.finding(job.finding)
        flow.stall(turn, finding, run.agent, reason, stalled, needs_lead=over_budget, advice=advice)
    else:
        turn.post(run.agent, run.place(turn), "common.failed", job=job, reason=reason)
