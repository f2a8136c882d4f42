"""The review's last step where the forge's CI runs the tests: it waits for them without holding a worker."""

from shiproom.contracts import Evidence
from shiproom.roles.model_context import WorkspaceHooks
from shiproom.state.findings import Finding
from shiproom.workflow import assign, work_branch
from shiproom.workflow.artifacts import AwaitingCi, Candidate, ReviewResult, StoredCheck
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.ci import CiOutcome

NAME = "ci"


def hand_to_ci(
    attempt: JobAttempt,
    finding: Finding,
    proposal: Candidate,
    verdict: ReviewResult,
    evidence: list[Evidence],
) -> None:
    """All else has passed. Only now does a model's fix reach a branch, and so the CI and its secrets."""
    if proposal.is_withheld:
        work_branch.push_candidate(attempt, finding, proposal)
    with attempt.final_transaction() as tx:
        WorkspaceHooks(attempt).forget(tx)
        tx.save(finding.id, AwaitingCi(verdict=verdict, evidence=tuple(evidence)))
        tx.look_at_forge(finding.repo)
        assign.assign(tx, finding, "review", attempt.origin, **{**attempt.job.payload, "awaits_ci": True})


def with_outcome(verdict: ReviewResult, outcome: CiOutcome) -> ReviewResult:
    check = StoredCheck(
        name=NAME, status="passed" if outcome.passed else "failed", detail=outcome.detail, output=""
    )
    objections = () if outcome.passed else (f"{NAME}: {outcome.detail}",)
    return verdict.model_copy(
        update={"approved": outcome.passed, "checks": (*verdict.checks, check), "objections": objections}
    )
