"""Runs a job, and decides what follows when it fails."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from shiproom.errors import Interrupted, Refused, ShiproomError, Unavailable
from shiproom.models import FailureKind, ModelFailure
from shiproom.roles import flow, lifecycle
from shiproom.roles.bench import Bench
from shiproom.roles.migrator import submitting, writing
from shiproom.roles.papers import Stalled
from shiproom.roles.reviewer import reviewing, role
from shiproom.roles.run import Run
from shiproom.roles.scout import answering, auditing, inventory, scanning, starting
from shiproom.roles.shipper import authority, landing
from shiproom.roles.turn import Turn
from shiproom.state import jobs, leases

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

LONGEST_PAUSE = 60
# About a day of tries at the longest pause.
OUTAGE_ATTEMPTS = 1440
MODEL_ATTEMPTS = 3
QUOTA_ATTEMPTS = 48


@dataclass(frozen=True, slots=True)
class Remedy:
    action: Literal["wait", "give up"]
    reason: str
    delay: float = 0


def remedy_for(error: Exception, attempt: int, trace: str) -> Remedy:
    if isinstance(error, ModelFailure) and error.retry_after is not None:
        spent = error.kind in (FailureKind.QUOTA, FailureKind.BUDGET)
        if attempt + 1 < (QUOTA_ATTEMPTS if spent else MODEL_ATTEMPTS):
            return Remedy("wait", str(error), error.retry_after)
    if isinstance(error, Unavailable | OSError) and attempt + 1 < OUTAGE_ATTEMPTS:
        asked = error.retry_after if isinstance(error, Unavailable) else None
        return Remedy("wait", str(error), asked or min(LONGEST_PAUSE, 2 ** min(attempt, 6)))
    if isinstance(error, ShiproomError | OSError):
        return Remedy("give up", str(error))
    return Remedy("give up", f"This is a fault in shiproom. Its log has the details under trace {trace}.")


def run_job(bench: Bench, job_id: str) -> None:
    with bench.database.reading() as db:
        job = jobs.wanted(db, job_id)
    if job is None:
        return
    run = Run(bench, job)
    try:
        run.check()
        JOBS[job.kind](run)
    except Exception as error:
        context = {"trace": job.trace, "job": job.kind, "finding": job.finding}
        log.warning("Job stopped: %s", error, exc_info=not isinstance(error, ShiproomError), extra=context)
        with bench.turn(job.trace) as turn:
            run.close_progress(turn, "common.progress-stopped")
            if jobs.finish(turn.db, job.id):
                _recover(turn, run, error)


def _recover(turn: Turn, run: Run, error: Exception) -> None:
    job = run.job
    if run.lease:
        leases.release(turn.db, job.finding)
    if run.bench.stopping.is_set():
        turn.schedule(job, attempt=job.attempt)
        return
    remedy = remedy_for(error, job.attempt, job.trace)
    code = error.code if isinstance(error, Refused) else type(error).__name__
    turn.event("job.failed", job.finding, job=job.kind, code=code, reason=remedy.reason, then=remedy.action)
    reviewer_failed = run.lease and isinstance(error, ModelFailure | Interrupted) and not _over_budget(error)
    if reviewer_failed and role.take_over(turn, job, remedy.reason):
        return
    if remedy.action == "give up":
        _give_up(turn, run, remedy.reason, _over_budget(error))
        return
    turn.schedule(job, delay=remedy.delay, attempt=job.attempt + 1, note=remedy.reason)
    # Said once, and not for a blink.
    worth_saying = job.attempt == 0 if isinstance(error, ModelFailure) else job.attempt == 1
    if worth_saying and (job.finding or run.origin.room_id):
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


def _over_budget(error: Exception) -> bool:
    return isinstance(error, ModelFailure) and error.kind == FailureKind.BUDGET
