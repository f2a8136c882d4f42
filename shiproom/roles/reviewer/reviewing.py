"""The review: the fixed checks first, then a model's reasons to refuse."""

from dataclasses import asdict

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles import checks, thinking
from shiproom.roles.contracts import Evidence
from shiproom.roles.host import Host, brief_for, provider_of
from shiproom.roles.papers import Check, Proposal, Verdict, Waiver
from shiproom.roles.reviewer import verdicts
from shiproom.roles.run import Run
from shiproom.roles.scout.scanning import main_head
from shiproom.signing.protocol import Lease
from shiproom.state import findings, jobs, leases
from shiproom.state.findings import Finding

UNTESTED = "untested"


def review(run: Run) -> None:
    finding = run.finding()
    with run.bench.database.reading() as db:
        proposal = Proposal.required(db, finding.id)
        waivers = [waiver for waiver in Waiver.every(db, finding.id) if waiver.commit == proposal.commit]
    has_model = provider_of(run.bench, run.agent, finding.repo).uses_model
    if proposal.model and not has_model:
        raise ShiproomError(
            "A model wrote this fix, so a model must review it. Set `review_provider` under [params] in "
            "shiproom.toml and start shiproom again."
        )
    _take_role(run, finding)
    main_head(run, finding.repo)
    if not run.bench.mirror(finding.repo).has(proposal.commit):
        raise Refused("NO_CANDIDATE", f"The branch {finding.branch} no longer holds the candidate.")
    checked = _fixed_checks(run, finding, proposal, waivers)
    verdict = Verdict(
        commit=proposal.commit,
        reviewer=run.agent,
        approved=checked.passed,
        checks=tuple(Check(**asdict(result)) for result in checked.results),
        objections=tuple(f"{problem.name}: {problem.detail}" for problem in checked.problems),
        coverage={number: test for number, test in proposal.coverage.items() if test != UNTESTED},
        before=checked.before,
        after=checked.after,
        classical=checked.classical,
        waivable=checked.waivable if checked.only_needs_waivers else (),
    )
    now = run.bench.now()
    evidence = [Evidence.of(f"check:{c.name}", f"{c.status}: {c.detail}", now) for c in verdict.checks]
    if checked.passed and has_model:
        lines = [f"{check.name}: {check.status}: {check.detail}" for check in verdict.checks]
        read = thinking.review(
            brief_for(run, finding.repo, proposal.commit, finding), Host(run), proposal.base, lines
        )
        verdict, evidence = _with_opinion(verdict, read), [*evidence, *read.evidence]
    if verdict.approved:
        verdicts.approve(run, finding, proposal, verdict, waivers, evidence)
    else:
        verdicts.request_changes(run, proposal, verdict, evidence)


def _take_role(run: Run, finding: Finding) -> None:
    with run.meanwhile() as turn:
        # A withdrawal that reached the signer after our lease would void the new approval.
        if jobs.pending(turn.db, finding=finding.id, kind="withdraw"):
            raise Unavailable("The earlier approval is still being withdrawn.", retry_after=0.3)
        lease = leases.acquire(turn.db, finding.id, run.agent, run.bench.config.limits.lease_seconds)
        if lease is None:
            raise Unavailable(f"Another reviewer holds {finding.id}.")
        turn.event("lease.granted", finding.id, holder=lease.holder, token=lease.token)
    run.lease, payload = lease, run.job.payload
    order_post = run.origin.post_id if payload.get("by_order") else ""
    takeover = payload.get("displaced", ""), payload.get("reason", "")[:500], order_post
    run.bench.signing.grant_lease(Lease(finding.repo, finding.id, run.agent, lease.token, *takeover))


def _fixed_checks(run: Run, finding: Finding, proposal: Proposal, waivers: list[Waiver]) -> checks.Review:
    with run.bench.database.reading() as db:
        fingerprint = findings.detail(db, finding).get("fingerprint", "")
    candidate = checks.Candidate(
        proposal.base,
        proposal.commit,
        proposal.written_by,
        fingerprint,
        finding.path,
        tuple(waiver.test for waiver in waivers),
        tuple(test for test in proposal.coverage.values() if test != UNTESTED),
    )
    # A test run that hangs gets one more go.
    for _ in range(2):
        run.stage("running the checks")
        checked = checks.run_checks(candidate, run.tests(finding.repo), run.scan)
        if not checked.timed_out:
            break
    if checked.status == "error":
        causes = "; ".join(f"{problem.name}: {problem.detail}" for problem in checked.problems)
        raise ShiproomError(f"The checks could not finish, so there is no verdict. {causes}")
    return checked


def _with_opinion(verdict: Verdict, read: thinking.Review) -> Verdict:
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
