"""Finds work that nobody is doing any more."""

import time
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from shiproom.roles import flow, work
from shiproom.roles.bench import Bench
from shiproom.roles.lifecycle import IN_PROGRESS
from shiproom.roles.overview import waits
from shiproom.roles.papers import Proposal, Stalled
from shiproom.roles.remedies import RoleExpired
from shiproom.roles.reviewer.role import first_reviewer
from shiproom.roles.run import Run
from shiproom.roles.scout.starting import obstacle, start_queued
from shiproom.roles.turn import Turn
from shiproom.state import findings, jobs, leases, memos, outbox, rooms, workers
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job
from shiproom.state.postman import UNDELIVERED

TRACE = "watchdog"
JOB_FOR = {"asking": "open-room", "fixing": "fix", "in-review": "review"}


def beat(bench: Bench, take_jobs: Callable[[str], None]) -> None:
    """Say that we are alive, and take over from the workers that no longer do."""
    limit = bench.config.limits.worker_silence_seconds
    with bench.database.writing() as db:
        silences = workers.silences(db)
        workers.beat(db, bench.worker)
    # After an outage of the database everyone has been silent. The others get a beat's time to show up.
    if silences.pop(bench.worker, limit) >= limit:
        return
    for worker in (worker for worker, seconds in silences.items() if seconds > limit):
        take_jobs(worker)
        with bench.turn(TRACE) as turn:
            # It may be back by now, or another may have been quicker.
            if workers.silences(turn.db).get(worker, 0) > limit:
                outbox.hand_over(turn.db, worker, bench.worker)
                workers.forget(turn.db, worker)
                turn.event("worker.replaced", worker=worker, by=bench.worker)
        bench.postman.look()


def patrol(bench: Bench, under_way: Callable[[], set[str]]) -> None:
    """Looks without the write lock first, since there is nearly always nothing to do."""
    with bench.database.reading() as db:
        pending = jobs.pending(db)
        neglected = leases.overdue(db) or _unattended(bench, db) or _may_start(bench, db)
        deaf = memos.under(db, UNDELIVERED)
    known = under_way() if pending else set()
    dropped = [job for job in pending if job.id not in known]
    if not (dropped or neglected or deaf):
        return
    with bench.turn(TRACE) as turn:
        for job in dropped:
            _requeue(turn, job)
        for lease in leases.overdue(turn.db):
            _expire(turn, lease)
        for finding in _unattended(bench, turn.db):
            _report(turn, finding)
        for room_id, reason in deaf.items():
            _report_room(turn, room_id, reason)
        start_queued(turn)


def _requeue(turn: Turn, job: Job) -> None:
    """It was restored from a backup, met a stopping worker, or failed while the database was out."""
    if jobs.finish(turn.db, job):
        delay = max(job.due_ms / 1000 - time.time(), 0)
        turn.schedule(job, delay=delay, note=job.note, failures=job.failures, starts=job.starts)


def _expire(turn: Turn, lease: leases.Lease) -> None:
    leases.release(turn.db, lease.finding)
    turn.event("lease.expired", lease.finding, holder=lease.holder, token=lease.token)
    for job in jobs.pending(turn.db, finding=lease.finding, kind="review"):
        # The hung attempt still holds its lane.
        run = Run(turn.bench, replace(job, lane=f"{lease.finding}:{lease.token}"))
        work.fail(turn, run, RoleExpired(f"{lease.holder} made no progress before its deadline."))


def _unattended(bench: Bench, db: Connection) -> list[Finding]:
    found = waits(findings.ranked(db, *IN_PROGRESS), jobs.pending(db), bench.config.lead)
    return [wait.finding for wait in found if not wait.who]


def _may_start(bench: Bench, db: Connection) -> bool:
    queued, cap = findings.queued(db), bench.config.limits.findings_in_progress
    in_progress = findings.ranked(db, *IN_PROGRESS) if queued else []
    return any(obstacle(finding, in_progress, cap) is None for finding in queued)


def _report(turn: Turn, finding: Finding) -> None:
    payload = {}
    if finding.state == "in-review":
        payload["agent"] = first_reviewer(turn.bench, finding, Proposal.required(turn.db, finding.id))
    reason = f"It was {finding.state}, but nobody was working on it."
    flow.stall(turn, finding, "scout", reason, Stalled(job=JOB_FOR[finding.state], payload=payload))


def _report_room(turn: Turn, room_id: str, reason: str) -> None:
    """A question or a verdict that its room refused would otherwise reach nobody. Said once a day."""
    memos.put(turn.db, f"{UNDELIVERED}{room_id}", None)
    room = rooms.by_id(turn.db, room_id)
    finding = findings.get(turn.db, room.subject) if room else None
    in_use = finding is not None and finding.room_id == room_id
    if in_use and memos.changed(turn.db, f"room-refuses:{room_id}", turn.now.date().isoformat()):
        turn.post("scout", turn.intake, "common.room-refuses", finding=finding, reason=reason)
