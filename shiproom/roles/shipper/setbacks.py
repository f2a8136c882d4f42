"""Refusals of a ship that send the fix somewhere, rather than just waiting for a better order."""

from dataclasses import replace

from shiproom.errors import Refused
from shiproom.repo import Mirror
from shiproom.roles import flow
from shiproom.roles.lifecycle import Actor
from shiproom.roles.papers import Proposal
from shiproom.roles.reviewer.role import review_again
from shiproom.roles.run import Run
from shiproom.roles.scout.recovery import SHIPPER
from shiproom.state.findings import Finding

REWRITE = ("conflict", "tests-failed")
REVIEW_AGAIN = ("approval-stale", "approval-withdrawn", "not-approved", "bad-card")


class BranchMoved(Refused):
    def __init__(self, branch: str, approved: str, now: str) -> None:
        message = (
            f"The branch {branch} moved after the approval: it was at {approved[:10]} and is at {now[:10]}."
        )
        super().__init__("branch-moved", message)
        self.branch = branch


def require_unmoved(mirror: Mirror, finding: Finding, proposal: Proposal) -> None:
    """The lead may mean what the branch holds now, which nobody has reviewed."""
    for branch, approved in ((finding.branch, proposal.commit), (proposal.branch, proposal.tip)):
        now = mirror.head(branch) if branch else None
        if now and now != approved:
            raise BranchMoved(branch, approved, now)


def handle(run: Run, refusal: Refused) -> bool:
    if not isinstance(refusal, BranchMoved) and refusal.code not in (*REWRITE, *REVIEW_AGAIN):
        return False
    with run.finishing() as turn:
        finding = turn.finding(run.job.finding)
        proposal = Proposal.required(turn.db, finding.id)
        turn.event("ship.refused", finding.id, code=refusal.code, reason=str(refusal))
        rewrite = refusal.code in REWRITE
        turn.post(
            run.agent, run.place(turn), "shipper.sent-back", finding=finding, reason=refusal, rewrite=rewrite
        )
        if refusal.code in REVIEW_AGAIN:
            review_again(turn, finding, Actor(run.origin.person, frozenset({"person"})), run.origin)
            return True
        flow.withdraw_approval(turn, finding, run.origin)
        finding = turn.move(finding, "send back", SHIPPER, rounds=0)
        branch = refusal.branch if isinstance(refusal, BranchMoved) else proposal.branch
        if branch or proposal.written_by == "person":
            # The lead's order does not make the lead the author.
            submitter = replace(run.origin, person_id=proposal.submitter_id)
            flow.hand_off(turn, finding, "submit", submitter, branch=branch or finding.branch)
        else:
            flow.hand_off(turn, finding, "fix", run.origin, feedback=str(refusal))
    return True
