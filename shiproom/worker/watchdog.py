"""Finds work that nobody is doing any more."""

import uuid
from dataclasses import replace

from sqlalchemy import Connection

from shiproom.roles.reviewer.commands import first_reviewer
from shiproom.state import campaigns, findings, jobs, leases, memos, outbox, rooms, workers
from shiproom.state.findings import Finding
from shiproom.state.outbox import OutboxItem
from shiproom.templates.template import INTAKE
from shiproom.worker import runner
from shiproom.worker.queues import JobQueues
from shiproom.workflow import assign
from shiproom.workflow.artifacts import Candidate, Stalled
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.lifecycle import IN_PROGRESS
from shiproom.workflow.progress import waits
from shiproom.workflow.retries import RoleExpired
from shiproom.workflow.transaction import Transaction, open_transaction
from shiproom.workflow.work_limit import may_start, start_queued

TRACE = "watchdog"
JOB_FOR = {"asking": "open-room", "fixing": "fix", "in-review": "review"}


def beat(context: Context, queues: JobQueues) -> None:
    """Say that we are alive, and take over from the workers that no longer do."""
    limit = context.config.limits.worker_silence_seconds
    busy = queues.busy_workers()
    with context.database.writing() as db:
        silences = workers.silences(db)
        # One that was replaced may come back just long enough to take on work, and never beat.
        for worker in {context.worker} | ((busy | outbox.workers_waiting(db)) - set(silences)):
            workers.beat(db, worker)
    # After an outage of the database everyone has been silent. The others get a beat's time to show up.
    if silences.pop(context.worker, limit) >= limit:
        return
    for worker in (worker for worker, seconds in silences.items() if seconds > limit):
        queues.take_over(context, worker)
        with open_transaction(context, TRACE) as tx:
            # It may be back by now, or another may have been quicker.
            if workers.silences(tx.db).get(worker, 0) > limit:
                outbox.hand_over(tx.db, worker, context.worker)
                workers.forget(tx.db, worker)
                tx.event("worker.replaced", worker=worker, by=context.worker)
        context.outbox_sender.look()


def patrol(context: Context) -> None:
    """Looks without the write lock first, since there is nearly always nothing to do."""
    cap = context.config.limits.findings_in_progress
    with context.database.reading() as db:
        neglected = leases.overdue(db) or _unattended(context, db) or may_start(db, cap)
        deaf = memos.UNDELIVERED.every(db)
    if not (neglected or deaf):
        return
    with open_transaction(context, TRACE) as tx:
        for lease in leases.overdue(tx.db):
            _expire(tx, lease)
        for finding in _unattended(context, tx.db):
            _report(tx, finding)
        for room_id, reason in deaf.items():
            _report_room(tx, room_id, reason)
        start_queued(tx)


def late_answer(context: Context, db: Connection, item: OutboxItem) -> OutboxItem | None:
    """Someone may ask in a finding's room just as it is archived. The answer then goes to intake."""
    room, intake = rooms.by_id(db, item.room_id), rooms.by_subject(db, INTAKE)
    finding = findings.get(db, room.subject) if room else None
    if not (finding and intake and item.action == "post" and item.thread_id) or finding.room_id:
        return None
    preface = context.messages.render("common.late-answer", finding=finding)
    text = f"{preface}\n\n{item.text}"
    return replace(item, key=uuid.uuid4().hex, room_id=intake.room_id, thread_id="", slot="", text=text)


def _expire(tx: Transaction, lease: leases.Lease) -> None:
    leases.release(tx.db, lease.finding)
    tx.event("lease.expired", lease.finding, holder=lease.holder, token=lease.token)
    for job in jobs.pending(tx.db, finding=lease.finding, kind="review"):
        # The hung attempt still holds its lane.
        attempt = JobAttempt(tx.context, replace(job, lane=f"{lease.finding}:{lease.token}"))
        runner.fail(tx, attempt, RoleExpired(f"{lease.holder} made no progress before its deadline."))


def _unattended(context: Context, db: Connection) -> list[Finding]:
    found = waits(findings.ranked(db, *IN_PROGRESS), jobs.pending(db), context.config.lead)
    return [wait.finding for wait in found if not wait.who]


def _report(tx: Transaction, finding: Finding) -> None:
    payload = {}
    if finding.state == "in-review":
        payload["agent"] = first_reviewer(tx.context, finding, Candidate.required(tx.db, finding.id))
    reason = f"It was {finding.state}, but nobody was working on it."
    assign.stall(tx, finding, "scout", reason, Stalled(job=JOB_FOR[finding.state], payload=payload))


def _report_room(tx: Transaction, room_id: str, reason: str) -> None:
    """A question or a verdict that its room refused would otherwise reach nobody. Said once a day."""
    memos.UNDELIVERED.put(tx.db, None, room_id)
    room = rooms.by_id(tx.db, room_id)
    finding = findings.get(tx.db, room.subject) if room else None
    running = (each for each in campaigns.every(tx.db) if not each.has_ended)
    campaign = next((c for c in running if room_id in (c.room_id, *c.direct_rooms.values())), None)
    in_use = finding is not None and finding.room_id == room_id
    if not (in_use or campaign) or not memos.SAID_ROOM_REFUSES.changed(
        tx.db, tx.now.date().isoformat(), room_id
    ):
        return
    if campaign:
        is_direct = room_id != campaign.room_id
        tx.post(
            "scout", tx.intake, "campaign.room-refuses", campaign=campaign, is_direct=is_direct, reason=reason
        )
    else:
        tx.post("scout", tx.intake, "common.room-refuses", finding=finding, reason=reason)
