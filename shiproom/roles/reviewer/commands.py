"""Who reviews a finding, and how the role changes hands."""

from typing import Any

from shiproom.errors import Refused
from shiproom.roles.model_context import provider_of
from shiproom.state import leases
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job
from shiproom.workflow import assign, work_limit
from shiproom.workflow.artifacts import Candidate
from shiproom.workflow.context import Context
from shiproom.workflow.lifecycle import Actor
from shiproom.workflow.request import Declined, Request
from shiproom.workflow.retries import calls_for_backup
from shiproom.workflow.transaction import Origin, Transaction


def eligible(context: Context, finding: Finding, proposal: Candidate) -> list[str]:
    """Reviewers only, never the author, and only those with a model for what a model wrote."""
    return [
        agent.key
        for agent in context.template.reviewers
        if agent.key != proposal.author
        and (not proposal.model or provider_of(context, agent.key, finding.repo).uses_model)
    ]


def first_reviewer(context: Context, finding: Finding, proposal: Candidate) -> str:
    """With nobody eligible, the first reviewer gets the job and explains why it cannot approve."""
    return next(iter(eligible(context, finding, proposal)), context.key("reviewer"))


def release_role(tx: Transaction, job: Job) -> None:
    leases.release(tx.db, job.finding)


def take_over(tx: Transaction, job: Job, error: Exception) -> bool:
    """Pass a failed review to the next backup that has not had it. False when none could do better."""
    if not calls_for_backup(error):
        return False
    finding = tx.finding(job.finding)
    tried = [*job.payload.get("tried", []), job.payload["agent"]]
    candidates = eligible(tx.context, finding, Candidate.required(tx.db, finding.id))
    backup = next((key for key in candidates if key not in tried), None)
    if backup is None:
        return False
    takeover = {"displaced": job.payload["agent"], "reason": str(error)}
    tx.post(backup, tx.room_of(finding), "reviewer.taking-over", finding=finding, **takeover)
    assign.hand_off(
        tx, finding, "review", Origin(**job.payload["origin"]), agent=backup, tried=tried, **takeover
    )
    return True


def review_again(tx: Transaction, finding: Finding, actor: Actor, origin: Origin) -> None:
    """Something that the verdict rests on has changed."""
    reviewer = first_reviewer(tx.context, finding, Candidate.required(tx.db, finding.id))
    _reopen(tx, finding, actor, origin, by_agent=True, agent=reviewer)


def review(request: Request) -> None:
    tx, finding = request.tx, request.finding()
    _require_eligible(request, finding, request.agent)
    holder = leases.holder(tx.db, finding.id)
    if holder not in ("", request.agent):
        raise Declined("reviewer.held", finding=finding, holder=holder, agent=request.agent)
    finding = _reopen(tx, finding, request.actor(finding), request.origin, agent=request.agent)
    if not finding.queued:
        request.reply("reviewer.reviewing", finding=finding)


def reassign(request: Request) -> None:
    request.require_lead()
    tx, finding = request.tx, request.finding()
    named = request.command.argument
    accounts = tx.context.chat.accounts
    agent = next((key for key in accounts if named in (key.lower(), accounts[key].name)), named)
    _require_eligible(request, finding, agent)
    last = leases.last(tx.db, finding.id)
    displaced = last.holder if last else tx.context.key("reviewer")
    takeover = {"displaced": displaced, "reason": f"reassigned by {request.author.name}", "by_order": True}
    payload = {"agent": agent, **({} if displaced == agent else takeover)}
    finding = _reopen(tx, finding, request.actor(finding), request.origin, **payload)
    request.tell(finding, "reviewer.reassigned", agent=agent)


def _reopen(tx: Transaction, finding: Finding, actor: Actor, origin: Origin, **payload: Any) -> Finding:
    assign.withdraw_approval(tx, finding, origin)
    return work_limit.begin(tx, finding, "review again", actor, "review", origin, **payload)


def _require_eligible(request: Request, finding: Finding, agent: str) -> None:
    if not finding.candidate or finding.state not in ("in-review", "approved", "stuck"):
        raise Declined("reviewer.nothing-to-review", finding=finding)
    may = eligible(request.tx.context, finding, Candidate.required(request.tx.db, finding.id))
    if agent not in may:
        others = f"These can: {', '.join(may)}." if may else "It needs a reviewer with a model."
        raise Refused("not-a-reviewer", f"{agent} cannot review {finding.id}. {others}")
