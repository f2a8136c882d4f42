"""Hand-offs between the agents, and what happens when work stops."""

from typing import Any

from shiproom.contracts import Handoff, Handoffs, Party
from shiproom.state import jobs, leases
from shiproom.state.findings import Finding
from shiproom.workflow import batch_answer
from shiproom.workflow.artifacts import Candidate, HandoffRecord, Stalled
from shiproom.workflow.job_kinds import WORK
from shiproom.workflow.lifecycle import Actor
from shiproom.workflow.transaction import Origin, Transaction

RETRY_EVENTS = {
    "open-room": "retry plan",
    "plan": "retry plan",
    "fix": "retry fix",
    "submit": "retry fix",
    "review": "retry review",
}


def envelopes(tx: Transaction, finding: Finding, sender: str) -> Handoffs:
    key = tx.context.key(sender)
    return Handoffs(tx.trace, finding.id, Party(agent=key, role=tx.context.template.core_role(key)), tx.now)


def file_handoff(tx: Transaction, envelope: Handoff) -> None:
    tx.save(envelope.task, HandoffRecord(envelope=envelope))
    parties = {"sender": envelope.sender.agent, "receiver": envelope.receiver.agent}
    tx.event("handoff", envelope.task, says=envelope.says, digest=envelope.digest, **parties)


def stop_work(tx: Transaction, finding: Finding) -> None:
    for job in jobs.pending(tx.db, finding=finding.id, kind="ship"):
        batch_answer.dropped(tx, job, "batch.stopped", finding=finding)
    jobs.cancel(tx.db, finding.id, tuple(WORK))
    leases.release(tx.db, finding.id)


def assign(tx: Transaction, finding: Finding, kind: str, origin: Origin, /, **payload: Any) -> None:
    """Make this the finding's one job."""
    stop_work(tx, finding)
    payload.setdefault("today", tx.now.date().isoformat())
    # A hung reviewer must not hold up the one that takes over.
    lane = f"{finding.id}:{payload['agent']}" if "agent" in payload else finding.id
    payload["bulk"] = _is_bulk(tx, finding, kind)
    tx.enqueue(kind, lane, origin, finding.id, **payload)


def _is_bulk(tx: Transaction, finding: Finding, kind: str) -> bool:
    """A person's branch and its review never wait behind the campaign that its finding is in."""
    if not finding.campaign or kind == "submit":
        return False
    candidate = Candidate.latest(tx.db, finding.id) if kind == "review" else None
    return not (candidate and candidate.written_by == "person")


def hand_off(tx: Transaction, finding: Finding, kind: str, origin: Origin, /, **payload: Any) -> None:
    """One agent gives another work, which the receiver's addressing must admit."""
    receiver = tx.context.key(payload.get("agent") or tx.context.job_kinds[kind].role)
    admission = tx.context.admits_agents(receiver)
    tx.event(
        "addressing.decision",
        finding.id,
        agent=receiver,
        sender="agent",
        decision="allow" if admission.allow else "deny",
        reason=admission.reason,
        policy_version=admission.policy_version,
        input=f"hand-off: {kind}",
    )
    if admission.allow:
        assign(tx, finding, kind, origin, **payload)
    else:
        reason = f"The template lets no agent hand work to the {receiver}, so the lead must do it."
        stall(tx, finding, receiver, reason, Stalled(job=kind, payload=payload), needs_lead=True)


def stall(
    tx: Transaction,
    finding: Finding,
    agent: str,
    reason: str,
    job: Stalled | None = None,
    *,
    needs_lead: bool = False,
    advice: str = "retry",
    **values: Any,
) -> Finding:
    """`advice` names the words that help: see `stuck.yaml`."""
    context = tx.context
    stop_work(tx, finding)
    if job:
        tx.save(finding.id, job)
    helper = context.config.lead if needs_lead else finding.engineer or context.config.lead
    actor = Actor.agent(context.template.core_role(context.key(agent)))
    finding = tx.move(finding, "stall", actor, reason=reason, helper=helper, resume=advice)
    tx.post(agent, tx.room_of(finding), "stuck.report", finding=finding, **values)
    return finding


def withdraw_approval(tx: Transaction, finding: Finding, origin: Origin, *, order: bool = False) -> None:
    """Tell the signer, if it holds an approval. `order` says that the origin's post is a `reject`."""
    if finding.state == "approved":
        tx.enqueue("withdraw", f"withdraw:{finding.id}", origin, finding.id, repo=finding.repo, order=order)
