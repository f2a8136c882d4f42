"""What follows from a verdict: a signed approval and its card, or a way back."""

from typing import Any

from shiproom import guard
from shiproom.chat.model import Attachment
from shiproom.config import NO_TESTS
from shiproom.contracts import Evidence
from shiproom.errors import Interrupted
from shiproom.roles.advisor.advise import consult_advisors
from shiproom.roles.model_context import WorkspaceHooks
from shiproom.roles.reviewer.checks.compatibility import NO_OLD_DATA
from shiproom.signing.protocol import ApprovalRequest
from shiproom.state import constraints, leases, rooms
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.testrun.excerpts import some
from shiproom.testrun.manifests import dependency_lines
from shiproom.verify import records
from shiproom.workflow import assign
from shiproom.workflow.artifacts import (
    ApprovalCard,
    Candidate,
    HandoffRecord,
    Plan,
    ReviewResult,
    Stalled,
    Waiver,
)
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.cards import card_slot
from shiproom.workflow.lifecycle import Actor
from shiproom.workflow.transaction import Transaction

REVIEWER = Actor.agent("reviewer")
FEEDBACK_OUTPUT = 4000


def approve(
    attempt: JobAttempt,
    finding: Finding,
    proposal: Candidate,
    verdict: ReviewResult,
    waivers: list[Waiver],
    evidence: list[Evidence],
) -> None:
    # The signer takes no order on a card that was edited, so the advice must be there before it is posted.
    advice = consult_advisors(attempt, finding, proposal)
    dependencies = dependency_lines(attempt.context.mirror(finding.repo), proposal.base, proposal.commit)
    attempt.stage("signing the approval")
    if attempt.lease is None:
        raise Interrupted("Only the holder of the review role can approve.")
    with attempt.context.database.reading() as db:
        told = constraints.active(db, finding.id)
    attested = _attestation(finding, proposal, verdict, told, waivers)
    reopened = "the scout found it in main again" if finding.ship else ""
    approved = attempt.context.signing.approve(
        ApprovalRequest(
            finding.repo,
            finding.id,
            attempt.agent,
            attempt.lease.token,
            proposal.base,
            proposal.commit,
            attested,
            reopened,
            proposal.kept_tip or None,
        )
    )
    verdict = verdict.model_copy(update={"approval": approved.digest})
    with attempt.final_transaction() as tx:
        finding = _conclude(tx, attempt, verdict)
        offered = [
            h.envelope for h in HandoffRecord.every(tx.db, finding.id) if h.envelope.says == "propose"
        ][-1]
        handoffs = assign.envelopes(tx, finding, attempt.agent)
        assign.file_handoff(
            tx, handoffs.approval(tx.context.key("shipper"), offered, verdict.commit, evidence)
        )
        finding = tx.move(finding, "approve", REVIEWER)
        values = {
            "constraints": told,
            "waivers": waivers,
            "advice": advice,
            "dependencies": dependencies,
            "takeover": attempt.job.payload.get("displaced", ""),
        }
        _post_card(tx, finding, proposal, verdict, approved.card_line, values)


def request_changes(
    attempt: JobAttempt, proposal: Candidate, verdict: ReviewResult, evidence: list[Evidence]
) -> None:
    with attempt.final_transaction() as tx:
        finding = _conclude(tx, attempt, verdict)
        handoffs = assign.envelopes(tx, finding, attempt.agent)
        summary = "\n".join(verdict.objections)
        migrator = tx.context.key("migrator")
        assign.file_handoff(
            tx, handoffs.decision(migrator, "request-changes", verdict.commit, summary, evidence)
        )
        failed = [check for check in verdict.checks if check.status == "failed" and check.output]
        output = guard.mask("\n\n".join(f"== {check.name} ==\n{check.output}" for check in failed))
        file = Attachment(f"{finding.id}-checks.txt", output) if output else None
        tx.post(
            attempt.agent, attempt.place(tx), "reviewer.changes", file=file, finding=finding, verdict=verdict
        )
        rounds, most = finding.rounds + 1, tx.context.config.limits.review_rounds
        finding = tx.change(finding, rounds=rounds)
        by_model = proposal.written_by == "model"
        is_asked_for = all(path.endswith(f"/{NO_OLD_DATA}") for path in verdict.waivable)
        if any(check.inherited for check in verdict.checks):
            # No rewrite can help, so a model's rounds are not spent on it.
            reason = (
                "The tests fail without the fix too. Correct their commands: "
                f"`shiproom repo add {finding.repo} --test COMMAND --setup COMMAND`."
            )
            review = Stalled(job="review", payload={"agent": attempt.agent})
            assign.stall(tx, finding, attempt.agent, reason, review, advice="commands")
        # A model gets one chance to leave the existing tests alone before a person is asked.
        elif verdict.waivable and (not by_model or rounds > 1 or is_asked_for):
            reason = (
                f"The checks object to something that only a person can allow, in {some(verdict.waivable)}."
            )
            assign.stall(tx, finding, attempt.agent, reason, advice="waive")
        elif not by_model:
            advice = "resubmit" if proposal.written_by == "person" else "by-hand"
            assign.stall(
                tx, finding, attempt.agent, f"The review asked for changes. {summary}", advice=advice
            )
        elif rounds >= most:
            reason = f"{rounds} rounds of review brought no approval. The last objections: {summary}"
            assign.stall(tx, finding, attempt.agent, reason, needs_lead=True, advice="submit")
        else:
            finding = tx.move(finding, "request changes", REVIEWER)
            assign.hand_off(
                tx, finding, "fix", attempt.origin, feedback=f"{summary}\n\n{output[-FEEDBACK_OUTPUT:]}"
            )


def _conclude(tx: Transaction, attempt: JobAttempt, verdict: ReviewResult) -> Finding:
    finding = tx.finding(attempt.job.finding)
    WorkspaceHooks(attempt).forget(tx)
    leases.release(tx.db, finding.id)
    tx.save(finding.id, verdict)
    fields = {"commit": verdict.commit, "reviewer": verdict.reviewer, "model": verdict.model}
    tx.event("review.verdict", finding.id, approved=verdict.approved, objections=verdict.objections, **fields)
    return finding


def _attestation(
    finding: Finding,
    proposal: Candidate,
    verdict: ReviewResult,
    told: list[StoredConstraint],
    waivers: list[Waiver],
) -> records.Review:
    tests = {number: (test,) for number, test in verdict.coverage.items()}
    return records.Review(
        title=finding.title,
        author=proposal.author,
        author_model=proposal.model,
        reviewer_model=verdict.model,
        checks=tuple(check.name for check in verdict.checks if check.status == "passed"),
        constraints=tuple(
            records.Constraint(c.in_full, c.author, c.post_id, tests.get(c.number, ())) for c in told
        ),
        waivers=tuple(f"{waiver.test} (waived by {waiver.by})" for waiver in waivers),
        before=verdict.before,
        after=verdict.after,
    )


def _post_card(
    tx: Transaction,
    finding: Finding,
    proposal: Candidate,
    verdict: ReviewResult,
    card_line: str,
    values: dict[str, Any],
) -> None:
    """The signer wants a card in the room where the order is given, so the first room gets one too."""
    approved_commits = {
        earlier.commit for earlier in ReviewResult.every(tx.db, finding.id) if earlier.approval
    }
    room, file = rooms.by_subject(tx.db, finding.id), proposal.diff_file(finding.id)
    plan, answered = Plan.latest(tx.db, finding.id), {told.question for told in values["constraints"]}
    shared: dict[str, Any] = {
        "finding": finding,
        "proposal": proposal,
        "verdict": verdict,
        "card_line": Markdown(card_line),
        "commit_words": verdict.commit[:10] if len(approved_commits) > 1 else "",
        "link": Markdown(room.link if room else ""),
        "unanswered": [question for question in (plan.questions if plan else ()) if question not in answered],
    }
    if finding.campaign:
        _keep_card(tx, finding, card_line, {**shared, **values})
    if finding.is_quiet:
        return
    for place, message in {tx.intake: "reviewer.notice", tx.room_of(finding): "reviewer.card"}.items():
        slot = card_slot(verdict.approval, place.room_id)
        attached = file if message == "reviewer.card" else None
        tx.post(
            verdict.reviewer,
            place,
            message,
            slot=slot,
            file=attached,
            attached=bool(file),
            **shared,
            **values,
        )


def _keep_card(tx: Transaction, finding: Finding, line: str, values: dict[str, Any]) -> None:
    """For the campaign's card, which attaches this one whole."""
    render, is_untested = tx.context.messages.render, tx.context.repository(finding.repo).test == NO_TESTS
    card = ApprovalCard(
        approval=values["verdict"].approval,
        line=line,
        text=render("reviewer.card", lead=tx.context.config.lead, attached=False, **values),
        remarks=tuple(
            filter(None, render("campaign.remarks", is_untested=is_untested, **values).splitlines())
        ),
    )
    tx.save(finding.id, card)
