"""Hand-offs between the agents, and what happens when work stops."""

from typing import Any

from shiproom.roles.contracts import Envelope, Handoffs, Party
from shiproom.roles.job_kinds import JOB_KINDS, WORK
from shiproom.roles.lifecycle import Actor
from shiproom.roles.papers import Handoff, Stalled
from shiproom.roles.turn import Origin, Turn
from shiproom.state import jobs, leases
from shiproom.state.findings import Finding

RETRY_EVENTS = {
    "open-room": "retry plan",
    "plan": "retry plan",
    "fix": "retry fix",
    "submit": "retry fix",
    "review": "retry review",
}


def envelopes(turn: Turn, finding: Finding, sender: str) -> Handoffs:
    agent = turn.bench.workbench.agents[turn.bench.key(sender)]
    return Handoffs(turn.trace, finding.id, Party(agent=agent.key, role=agent.role), turn.now)


def file_handoff(turn: Turn, envelope: Envelope) -> None:
    turn.keep(envelope.task, Handoff(envelope=envelope))
    parties = {"sender": envelope.sender.agent, "receiver": envelope.receiver.agent}
    turn.event("handoff", envelope.task, says=envelope.says, digest=envelope.digest, **parties)


def stop_work(turn: Turn, finding: Finding) -> None:
    jobs.cancel(turn.db, finding.id, WORK)
    leases.release(turn.db, finding.id)


def assign(turn: Turn, finding: Finding, kind: str, origin: Origin, /, **payload: Any) -> None:
    """Make this the finding's one job."""
    stop_work(turn, finding)
    payload.setdefault("today", turn.now.date().isoformat())
    # A hung reviewer must not hold up the one that takes over.
    lane = f"{finding.id}:{payload['agent']}" if "agent" in payload else finding.id
    turn.enqueue(kind, lane, origin, finding.id, **payload)


def hand_off(turn: Turn, finding: Finding, kind: str, origin: Origin, /, **payload: Any) -> None:
    """One agent gives another work, which the receiver's addressing must admit."""
    receiver = turn.bench.key(payload.get("agent") or JOB_KINDS[kind][0])
    admission = turn.bench.admits_agents(receiver)
    turn.event(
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
        assign(turn, finding, kind, origin, **payload)
    else:
        reason = f"The template lets no agent hand work to the {receiver}, so the lead must do it."
        stall(turn, finding, receiver, reason, Stalled(job=kind, payload=payload), needs_lead=True)


def stall(
    turn: Turn,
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
    bench = turn.bench
    stop_work(turn, finding)
    if job:
        turn.keep(finding.id, job)
    helper = bench.config.lead if needs_lead else finding.engineer or bench.config.lead
    actor = Actor.agent(bench.workbench.agents[bench.key(agent)].role)
    finding = turn.move(finding, "stall", actor, reason=reason, helper=helper, resume=advice)
    turn.post(agent, turn.room_of(finding), "stuck.report", finding=finding, **values)
    return finding


def withdraw_approval(turn: Turn, finding: Finding, origin: Origin, *, order: bool = False) -> None:
    """Tell the signer, if it holds an approval. `order` says that the origin's post is a `reject`."""
    if finding.state == "approved":
        turn.enqueue("withdraw", f"withdraw:{finding.id}", origin, finding.id, repo=finding.repo, order=order)
