"""Refusals of a ship that send the fix somewhere, rather than just waiting for a better order."""

from dataclasses import replace

from shiproom.errors import Refused
from shiproom.repo import Mirror
from shiproom.roles import flow
from shiproom.roles.lifecycle import Actor
from shiproom.roles.papers import Candidate
from shiproom.roles.reviewer.role import review_again
from shiproom.roles.run import JobAttempt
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


def require_unmoved(mirror: Mirror, finding: Finding, proposal: Candidate) -> None:
    """The lead may mean what the branch holds now, which nobody has reviewed."""
    for branch, approved in ((finding.branch, proposal.commit), (proposal.branch, proposal.tip)):
        now = mirror.head(branch) if branch else None
        if now and now != approved:
            raise BranchMoved(branch, approved, now)


def handle_setback(attempt: JobAttempt, refusal: Refused) -> bool:
    if not isinstance(refusal, BranchMoved) and refusal.code not in (*REWRITE, *REVIEW_AGAIN):
        return False
    with attempt.final_transaction() as tx:
        finding = tx.finding(attempt.job.finding)
        proposal = Candidate.required(tx.db, finding.id)
        tx.event("ship.refused", finding.id, code=refusal.code, reason=str(refusal))
        rewrite = refusal.code in REWRITE
        tx.post(
            attempt.agent,
            attempt.place(tx),
            "shipper.sent-back",
            finding=finding,
            reason=refusal,
            rewrite=rewrite,
        )
        if refusal.code in REVIEW_AGAIN:
            review_again(tx, finding, Actor(attempt.origin.person, frozenset({"person"})), attempt.origin)
            return True
        flow.withdraw_approval(tx, finding, attempt.origin)
        finding = tx.move(finding, "send back", SHIPPER, rounds=0)
        branch = refusal.branch if isinstance(refusal, BranchMoved) else proposal.branch
        if branch or proposal.written_by == "person":
            # The lead's order does not make the lead the author.
            submitter = replace(attempt.origin, person_id=proposal.submitter_id)
            flow.hand_off(tx, finding, "submit", submitter, branch=branch or finding.branch)
        else:
            flow.hand_off(tx, finding, "fix", attempt.origin, feedback=str(refusal))
    return True
