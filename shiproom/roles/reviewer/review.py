"""The review: the fixed checks first, then a model's reasons to refuse."""

from dataclasses import asdict

from shiproom.contracts import Evidence
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles.model_context import WorkspaceHooks, brief_for, provider_of
from shiproom.roles.reviewer import checks, verdicts, with_ci
from shiproom.roles.reviewer.with_model import ModelReview, review_with_model
from shiproom.roles.scout.scan import main_head
from shiproom.signing.protocol import SignerLease
from shiproom.state import findings, jobs, leases
from shiproom.state.findings import Finding
from shiproom.testrun import TestRunner
from shiproom.workflow import ci, work_branch
from shiproom.workflow.artifacts import AwaitingCi, Candidate, ReviewResult, StoredCheck, Waiver
from shiproom.workflow.attempt import JobAttempt

UNTESTED = "untested"


def review(attempt: JobAttempt) -> None:
    finding = attempt.finding()
    with attempt.context.database.reading() as db:
        proposal = Candidate.required(db, finding.id)
        waivers = [waiver for waiver in Waiver.every(db, finding.id) if waiver.commit == proposal.commit]
    has_model = provider_of(attempt.context, attempt.agent, finding.repo).uses_model
    if proposal.model and not has_model:
        raise ShiproomError(
            "A model wrote this fix, so a model must review it. Set `review_provider` under [params] in "
            "shiproom.toml and start shiproom again."
        )
    if attempt.job.payload.get("awaits_ci"):
        verdict, evidence = _after_ci(attempt, finding, proposal)
    else:
        # The runner holds one reading of `ci`, which may be edited while the checks run.
        runner = attempt.tests(finding.repo)
        verdict, evidence = _own_review(attempt, finding, proposal, waivers, runner)
        if verdict.approved and runner.config.ci:
            with_ci.hand_to_ci(attempt, finding, proposal, verdict, evidence)
            return
        if verdict.approved and proposal.is_withheld:
            work_branch.push_candidate(attempt, finding, proposal)
    if verdict.approved:
        verdicts.approve(attempt, finding, proposal, verdict, waivers, evidence)
    else:
        verdicts.request_changes(attempt, proposal, verdict, evidence)


def _after_ci(
    attempt: JobAttempt, finding: Finding, proposal: Candidate
) -> tuple[ReviewResult, list[Evidence]]:
    with attempt.context.database.reading() as db:
        waiting = AwaitingCi.required(db, finding.id)
    # The scout opens the pull request of an agent's fix.
    outcome = ci.of_commit(attempt, finding, proposal.commit, may_try=proposal.written_by == "person")
    _begin(attempt, finding, proposal)
    verdict = with_ci.with_outcome(waiting.verdict, outcome)
    return verdict, [*waiting.evidence, _evidence(attempt, verdict.checks[-1])]


def _begin(attempt: JobAttempt, finding: Finding, proposal: Candidate) -> None:
    _take_role(attempt, finding)
    main_head(attempt, finding.repo)
    mirror = attempt.context.mirror(finding.repo)
    work_branch.fetch_withheld(mirror, finding, proposal)
    if not mirror.has(proposal.commit):
        raise Refused("no-candidate", f"The branch {finding.branch} no longer holds the candidate.")


def _evidence(attempt: JobAttempt, check: StoredCheck) -> Evidence:
    return Evidence.of(f"check:{check.name}", f"{check.status}: {check.detail}", attempt.context.now())


def _own_review(
    attempt: JobAttempt, finding: Finding, proposal: Candidate, waivers: list[Waiver], runner: TestRunner
) -> tuple[ReviewResult, list[Evidence]]:
    _begin(attempt, finding, proposal)
    checked = _fixed_checks(attempt, finding, proposal, waivers, runner)
    verdict = ReviewResult(
        commit=proposal.commit,
        reviewer=attempt.agent,
        approved=checked.passed,
        checks=tuple(StoredCheck(**asdict(result)) for result in checked.results),
        objections=tuple(f"{problem.name}: {problem.detail}" for problem in checked.problems),
        coverage={number: test for number, test in proposal.coverage.items() if test != UNTESTED},
        before=checked.before,
        after=checked.after,
        classical=checked.classical,
        waivable=checked.waivable if checked.only_needs_waivers else (),
    )
    evidence = [_evidence(attempt, check) for check in verdict.checks]
    if checked.passed and provider_of(attempt.context, attempt.agent, finding.repo).uses_model:
        lines = [f"{check.name}: {check.status}: {check.detail}" for check in verdict.checks]
        read = review_with_model(
            brief_for(attempt, finding.repo, proposal.commit, finding),
            WorkspaceHooks(attempt),
            proposal.base,
            lines,
        )
        verdict, evidence = _with_opinion(verdict, read), [*evidence, *read.evidence]
    return verdict, evidence


def _take_role(attempt: JobAttempt, finding: Finding) -> None:
    with attempt.transaction() as tx:
        # A withdrawal that reached the signer after our lease would void the new approval.
        if jobs.pending(tx.db, finding=finding.id, kind="withdraw"):
            raise Unavailable("The earlier approval is still being withdrawn.", retry_after=0.3)
        lease = leases.acquire(tx.db, finding.id, attempt.agent, attempt.context.config.limits.lease_seconds)
        if lease is None:
            raise Unavailable(f"Another reviewer holds {finding.id}.")
        tx.event("lease.granted", finding.id, holder=lease.holder, token=lease.token)
    attempt.lease, payload = lease, attempt.job.payload
    order_post = attempt.origin.post_id if payload.get("by_order") else ""
    takeover = payload.get("displaced", ""), payload.get("reason", "")[:500], order_post
    attempt.context.signing.grant_lease(
        SignerLease(finding.repo, finding.id, attempt.agent, lease.token, *takeover)
    )


def _fixed_checks(
    attempt: JobAttempt, finding: Finding, proposal: Candidate, waivers: list[Waiver], runner: TestRunner
) -> checks.CheckReport:
    with attempt.context.database.reading() as db:
        fingerprint = findings.detail(db, finding).get("fingerprint", "")
    candidate = checks.CheckInput(
        proposal.base,
        proposal.commit,
        proposal.written_by,
        fingerprint,
        finding.path,
        tuple(waiver.test for waiver in waivers),
        tuple(test for test in proposal.coverage.values() if test != UNTESTED),
        proposal.kept_tip,
    )
    # A test run that hangs gets one more go.
    for _ in range(2):
        attempt.stage("running the checks")
        checked = checks.run_checks(candidate, runner, attempt.scan)
        if not checked.timed_out:
            break
    if checked.status == "error":
        causes = "; ".join(f"{problem.name}: {problem.detail}" for problem in checked.problems)
        raise ShiproomError(f"The checks could not finish, so there is no verdict. {causes}")
    return checked


def _with_opinion(verdict: ReviewResult, read: ModelReview) -> ReviewResult:
    """The reviewer's own view of what the tests cover replaces the author's."""
    opinion = {
        "approved": read.approved,
        "summary": read.summary,
        "objections": () if read.approved else read.objections or (read.summary,),
        "model": read.run.model,
        "denials": read.run.denials,
        "coverage": {number: test for number, test in read.coverage.items() if test != UNTESTED},
    }
    return verdict.model_copy(update=opinion)
