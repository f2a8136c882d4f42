"""What the migrator does with a command, inside the transaction that takes the post in."""

from dataclasses import replace

from shiproom.errors import Refused
from shiproom.roles.reviewer.commands import review_again
from shiproom.roles.scout.reconcile import raise_finding
from shiproom.state import campaigns, jobs
from shiproom.state.findings import Finding
from shiproom.workflow import assign, lifecycle, work_limit
from shiproom.workflow.artifacts import Candidate, ReviewResult, Stalled, Waiver
from shiproom.workflow.request import Declined, Request
from shiproom.workflow.transaction import Origin, Transaction


def go(request: Request) -> None:
    tx, finding = request.tx, request.finding()
    event = "take up" if finding.state == "open" else "go"
    if not lifecycle.allows(event, finding.state) or not (finding.room_id or finding.campaign):
        raise Declined("migrator.not-asking", finding=finding)
    # Otherwise anyone could undo a cancel or a rejection, or reset the bound on review rounds.
    if finding.state != "asking" and not request.actor(finding).capacities & {"lead", "engineer"}:
        halted = "stuck" if finding.state == "stuck" else "set aside"
        raise Refused(
            "not-yours", f"{finding.id} is {halted}, so only the lead or its engineer can restart it."
        )
    campaign = campaigns.get(tx.db, finding.campaign)
    if campaign and finding.resume == "declined" and finding.id not in campaign.asked:
        # It was declined before its questions were asked, and they may apply by now.
        work_limit.begin(tx, finding, "retry plan", request.actor(finding), "plan", request.origin)
        request.reply("migrator.retrying", finding=finding)
        return
    verdict = ReviewResult.latest(tx.db, finding.id)
    feedback = "\n".join(verdict.objections) if verdict and verdict.commit == finding.candidate else ""
    finding = tx.change(finding, rounds=0)
    finding = work_limit.begin(
        tx, finding, event, request.actor(finding), "fix", request.origin, feedback=feedback
    )
    if not finding.queued:
        request.reply("migrator.going", finding=finding)


def _argument(request: Request, placeholder: str) -> str:
    """Our own advice has the placeholder, and may be posted as it was copied."""
    if request.command.argument == placeholder:
        raise Declined("migrator.placeholder", word=placeholder)
    return request.command.argument


def submit(request: Request) -> None:
    tx, branch = request.tx, _argument(request, "BRANCH")
    if request.command.finding or request.room_finding:
        finding = request.finding()
    else:
        repos = request.repos()
        if len(repos) > 1:
            raise Declined(
                "common.which-repo", agent=request.agent, form=f"submit {branch} in REPO", known=repos
            )
        request.require_numbers()
        by = request.author.name
        finding = raise_finding(tx, repos[0], "branch", f"Branch {branch}, from {by}", by=by)
    assign.withdraw_approval(tx, finding, request.origin)
    finding, job = tx.change(finding, rounds=0), "submit" if finding.room_id else "open-room"
    finding = work_limit.begin(
        tx, finding, "submit", request.actor(finding), job, request.origin, branch=branch
    )
    # The job reports in the finding's room, where someone who asked elsewhere would not see it.
    if not finding.queued and finding.room_id not in ("", request.post.room_id):
        request.reply("migrator.submitting", finding=finding, branch=branch)


def waive(request: Request) -> None:
    tx, finding, test = request.tx, request.finding(), _argument(request, "TEST")
    proposal = Candidate.latest(tx.db, finding.id)
    if proposal is None or finding.state in ("open", "asking", "shipped", "dismissed"):
        raise Declined("migrator.nothing-to-waive", finding=finding)
    if request.author.id == proposal.submitter_id or request.author.name.lower() in proposal.git_authors:
        raise Declined("migrator.own-waiver", test=test)
    tx.save(finding.id, Waiver(commit=proposal.commit, test=test, by=request.author.name))
    tx.event("test.waived", finding.id, test=test, commit=proposal.commit, by=request.author.name)
    request.tell(finding, "migrator.waived", test=test, commit=proposal.commit, by=request.author.name)
    if finding.state == "fixing":
        # The fix being rewritten is the one that this waiver would have let through.
        finding = tx.move(finding, "propose", lifecycle.Actor.agent("migrator"))
    review_again(tx, finding, request.actor(finding), request.origin)


def cancel(request: Request) -> None:
    tx, finding = request.tx, request.finding()
    if finding.queued:
        if not request.actor(finding).capacities & {"lead", "engineer"}:
            raise Refused("not-yours", f"Only the lead or the finding's engineer can cancel {finding.id}.")
        request.tell(tx.change(finding, queued=0), "scout.left-the-line")
        return
    running = [job for job in jobs.pending(tx.db, finding=finding.id) if job.kind in assign.RETRY_EVENTS]
    if not running:
        raise Declined("migrator.nothing-running", finding=finding)
    who = request.author.name
    values = {"reason": f"Cancelled by {who}.", "helper": who, "resume": "retry"}
    finding = tx.move(finding, "cancel", request.actor(finding), **values)
    assign.stop_work(tx, finding)
    tx.save(finding.id, Stalled(job=running[0].kind, payload=running[0].payload))
    request.tell(finding, "migrator.cancelled", job=running[0])


def retry(request: Request) -> None:
    tx, finding = request.tx, request.finding()
    actor = request.actor(finding)
    if not actor.capacities & {"lead", "engineer"}:
        raise Refused("not-yours", f"Only the lead or the finding's engineer can retry {finding.id}.")
    parked = [job for job in jobs.pending(tx.db, finding=finding.id) if job.note]
    for job in parked:
        jobs.finish(tx.db, job)
        tx.schedule(replace(job, trace=tx.trace))
    if not parked:
        if finding.state != "stuck" or finding.resume not in ("retry", "commands", "extend", "gave-up"):
            raise Declined("migrator.nothing-to-retry", finding=finding)
        stalled = Stalled.required(tx.db, finding.id)
        receiver = tx.context.key(stalled.payload.get("agent", "migrator"))
        if not request.leads and receiver != request.agent and not tx.context.admits_agents(receiver).allow:
            raise Refused("not-yours", f"The {receiver} takes work from the lead alone.")
        finding = resume(tx, finding, actor, request.origin)
    if not finding.queued:
        request.tell(finding, "migrator.retrying")


def resume(tx: Transaction, finding: Finding, actor: lifecycle.Actor, origin: Origin) -> Finding:
    stalled = Stalled.required(tx.db, finding.id)
    payload = {name: value for name, value in stalled.payload.items() if name not in ("tried", "awaits_ci")}
    event = "retry fix" if "branch" in payload else assign.RETRY_EVENTS[stalled.job]
    first_origin = payload.pop("origin", None)
    cause = Origin(**first_origin) if first_origin else origin
    return work_limit.begin(tx, finding, event, actor, stalled.job, cause, asked=origin, **payload)
