"""Runs a job, and decides what follows when it fails."""

import logging
import time

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles.base import JobHandler
from shiproom.roles.registry import JOBS
from shiproom.state import jobs
from shiproom.state.database import DATABASE_TROUBLE
from shiproom.state.jobs import Job
from shiproom.workflow import assign, batch_answer, lifecycle
from shiproom.workflow.artifacts import Stalled
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.retries import CiRunning, decide_retry, is_over_budget
from shiproom.workflow.transaction import Transaction, open_transaction

log = logging.getLogger(__name__)

# A job that takes its worker down, as by using up the memory, must not do so for ever.
MOST_STARTS = 12


def run_job(context: Context, job_id: str) -> bool:
    """Returns whether the job is over: done, cancelled, or queued again under a new id."""
    if context.stopping.is_set():
        return False
    with context.database.writing() as db:
        job = jobs.claim(db, job_id)
    if job:
        _attempt(context, job)
    with context.database.reading() as db:
        return not jobs.pending(db, id=job_id)


def _attempt(context: Context, job: Job) -> None:
    attempt, began = JobAttempt(context, job), time.monotonic()
    labels = {"trace": job.trace, "job": job.kind, "finding": job.finding}
    log.info("Job started", extra=labels)
    try:
        _require_runnable(attempt)
        with attempt.showing_progress():
            _handler(attempt).run(attempt)
    except Exception as error:
        expected = isinstance(error, ShiproomError | OSError)
        level = logging.INFO if isinstance(error, CiRunning) else logging.WARNING
        log.log(level, "Job stopped: %s", error, exc_info=not expected, extra=labels)
        with open_transaction(context, job.trace) as tx:
            fail(tx, attempt, error)
    else:
        log.info("Job done in %.1f s", time.monotonic() - began, extra=labels)


def fail(tx: Transaction, attempt: JobAttempt, error: Exception) -> None:
    """End this attempt and arrange what follows, unless the job is cancelled or someone else's by now."""
    attempt.close_progress(tx, "common.progress-stopped")
    if not jobs.finish(tx.db, attempt.job):
        return
    _handler(attempt).clean_up(tx, attempt.job)
    try:
        with tx.savepoint():
            _recover(tx, attempt, error)
    except (Unavailable, *DATABASE_TROUBLE):
        raise
    except Exception:
        # Running it again would end here again. The watchdog reports a finding that this leaves behind.
        log.exception("A failed job could not be handed on.", extra={"trace": attempt.job.trace})


def _require_runnable(attempt: JobAttempt) -> None:
    if attempt.job.starts > MOST_STARTS:
        raise ShiproomError(f"It was cut off {MOST_STARTS} times. The worker may be running out of memory.")


def _handler(attempt: JobAttempt) -> JobHandler:
    return JOBS.get(attempt.job.kind) or JobHandler(_refuse_unknown)


def _refuse_unknown(attempt: JobAttempt) -> None:
    raise ShiproomError("Another release of shiproom queued it, and this one does not know it.")


def _recover(tx: Transaction, attempt: JobAttempt, error: Exception) -> None:
    job = attempt.job
    if attempt.context.stopping.is_set():
        tx.schedule(job, failures=job.failures)
        return
    retry = decide_retry(error, job.failures, job.trace)
    code = error.code if isinstance(error, Refused) else type(error).__name__
    # Each look at a running CI is no failure to put on record.
    if not (isinstance(error, CiRunning) and retry.action == "wait"):
        outcome = {"code": code, "reason": retry.reason, "then": retry.action}
        tx.event("job.failed", job.finding, job=job.kind, asked_by=attempt.origin.person, **outcome)
    if _handler(attempt).take_failure(tx, job, error):
        return
    if retry.action == "give up":
        _give_up(tx, attempt, retry.reason, is_over_budget(error))
        return
    tx.schedule(job, delay=retry.delay, note=retry.reason, failures=retry.failures)
    if retry.tell and attempt.batch:
        batch_answer.waiting(tx, job, f"{retry.reason} I will try again by myself.")
    elif retry.tell and (job.finding or attempt.origin.room_id):
        tx.post(
            attempt.agent,
            attempt.place(tx),
            "common.waiting",
            job=job,
            reason=retry.reason,
            delay=retry.delay,
        )


def _give_up(tx: Transaction, attempt: JobAttempt, reason: str, over_budget: bool) -> None:
    job = attempt.job
    if job.kind in assign.RETRY_EVENTS and lifecycle.allows("stall", tx.finding(job.finding).state):
        stalled = Stalled(job=job.kind, payload=job.payload)
        advice = "extend" if over_budget else "retry"
        finding = tx.finding(job.finding)
        assign.stall(tx, finding, attempt.agent, reason, stalled, needs_lead=over_budget, advice=advice)
    elif attempt.batch:
        batch_answer.failed(tx, job, reason)
    else:
        tx.post(attempt.agent, attempt.place(tx), "common.failed", job=job, reason=reason)
