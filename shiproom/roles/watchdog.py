"""Finds work that nobody is doing any more."""

from collections.abc import Callable

from shiproom.roles import flow
from shiproom.roles.bench import Bench
from shiproom.roles.lifecycle import IN_PROGRESS
from shiproom.roles.overview import waits
from shiproom.roles.papers import Stalled
from shiproom.roles.reviewer.role import take_over
from shiproom.roles.turn import Turn
from shiproom.state import findings, jobs, leases

TRACE = "watchdog"
JOB_FOR = {"asking": "open-room", "fixing": "fix", "in-review": "review"}


def patrol(bench: Bench, under_way: Callable[[list[str]], set[str]]) -> None:
    """Looks without the write lock first, since there is nearly always nothing to do."""
    with bench.database.reading() as db:
        pending = jobs.pending(db)
        overdue = leases.overdue(db)
        idle = [w for w in waits(findings.ranked(db, *IN_PROGRESS), pending, bench.config.lead) if not w.who]
    known = under_way([job.id for job in pending]) if pending else set()
    dropped = [job for job in pending if job.id not in known]
    if not (dropped or overdue or idle):
        return
    with bench.turn(TRACE) as turn:
        for job in dropped:
            # It failed while the database could not record that, as on a full disk.
            if jobs.finish(turn.db, job.id):
                turn.schedule(job, attempt=job.attempt)
        for lease in leases.overdue(turn.db):
            _expire(turn, lease)
        _report_idle(turn)


def _expire(turn: Turn, lease: leases.Lease) -> None:
    leases.release(turn.db, lease.finding)
    turn.event("lease.expired", lease.finding, holder=lease.holder, token=lease.token)
    reason = f"{lease.holder} made no progress before its deadline."
    for job in jobs.pending(turn.db, finding=lease.finding, kind="review"):
        if not take_over(turn, job, reason):
            stalled = Stalled(job=job.kind, payload=job.payload)
            flow.stall(turn, turn.finding(lease.finding), lease.holder, reason, stalled)


def _report_idle(turn: Turn) -> None:
    for wait in waits(findings.ranked(turn.db, *IN_PROGRESS), jobs.pending(turn.db), turn.bench.config.lead):
        if not wait.who:
            finding = wait.finding
            reason = f"It was {finding.state}, but nobody was working on it."
            flow.stall(turn, finding, "scout", reason, Stalled(job=JOB_FOR[finding.state], payload={}))
