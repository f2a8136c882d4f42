"""What follows from a verdict: a signed approval and its card, or a way back."""

from typing import Any

from shiproom.chat.model import Attachment
from shiproom.errors import Interrupted
from shiproom.roles import flow, guard
from shiproom.roles.contracts import Evidence
from shiproom.roles.host import Host
from shiproom.roles.lifecycle import Actor
from shiproom.roles.migrator.proposing import diff_file
from shiproom.roles.papers import Handoff, Proposal, Stalled, Verdict, Waiver
from shiproom.roles.run import Run
from shiproom.roles.turn import Turn
from shiproom.signing import records
from shiproom.signing.protocol import ApprovalRequest
from shiproom.state import constraints, leases, rooms
from shiproom.state.constraints import Constraint
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown

REVIEWER = Actor.agent("reviewer")
FEEDBACK_OUTPUT = 4000


def card_slot(approval: str, room_id: str) -> str:
    return f"card:{approval}:{room_id}"


def approve(
    run: Run,
    finding: Finding,
    proposal: Proposal,
    verdict: Verdict,
    waivers: list[Waiver],
    evidence: list[Evidence],
) -> None:
    run.stage("signing the approval")
    if run.lease is None:
        raise Interrupted("Only the holder of the review role can approve.")
    with run.bench.database.reading() as db:
        told = constraints.active(db, finding.id)
    attested = _attestation(finding, proposal, verdict, told, waivers)
    reopened = "the scout found it in main again" if finding.ship else ""
    approved = run.bench.signing.approve(
        ApprovalRequest(
            finding.repo,
            finding.id,
            run.agent,
            run.lease.token,
            proposal.base,
            proposal.commit,
            attested,
            reopened,
        )
    )
    verdict = verdict.model_copy(update={"approval": approved.digest})
    with run.finishing() as turn:
        finding = _conclude(turn, run, verdict)
        offered = [h.envelope for h in Handoff.every(turn.db, finding.id) if h.envelope.says == "propose"][-1]
        handoffs = flow.envelopes(turn, finding, run.agent)
        flow.file_handoff(
            turn, handoffs.approval(turn.bench.key("shipper"), offered, verdict.commit, evidence)
        )
        finding = turn.move(finding, "approve", REVIEWER)
        values = {"constraints": told, "waivers": waivers, "takeover": run.job.payload.get("displaced", "")}
        _post_card(turn, finding, proposal, verdict, approved.card_line, values)


def request_changes(run: Run, proposal: Proposal, verdict: Verdict, evidence: list[Evidence]) -> None:
    with run.finishing() as turn:
        finding = _conclude(turn, run, verdict)
        handoffs = flow.envelopes(turn, finding, run.agent)
        summary = "\n".join(verdict.objections)
        migrator = turn.bench.key("migrator")
        flow.file_handoff(
            turn, handoffs.decision(migrator, "request-changes", verdict.commit, summary, evidence)
        )
        failed = [check for check in verdict.checks if check.status == "failed" and check.output]
        output = guard.mask("\n\n".join(f"== {check.name} ==\n{check.output}" for check in failed))
        file = Attachment(f"{finding.id}-checks.txt", output) if output else None
        turn.post(run.agent, run.place(turn), "reviewer.changes", file=file, finding=finding, verdict=verdict)
        rounds, most = finding.rounds + 1, turn.bench.config.limits.review_rounds
        finding = turn.change(finding, rounds=rounds)
        by_model = proposal.written_by == "model"
        if any(check.inherited for check in verdict.checks):
            # No rewrite can help, so a model's rounds are not spent on it.
            reason = (
                "The tests fail without the fix too. Correct their commands: "
                f"`shiproom repo add {finding.repo} --test COMMAND --setup COMMAND`."
            )
            flow.stall(turn, finding, run.agent, reason, Stalled(job="review", payload={"agent": run.agent}))
        # A model gets one chance to leave the existing tests alone before a person is asked.
        elif verdict.waivable and (not by_model or rounds > 1):
            reason = (
                "The checks object to something that only a person can allow. Read their objections first."
            )
            flow.stall(turn, finding, run.agent, reason, advice="waive")
        elif not by_model:
            advice = "resubmit" if proposal.written_by == "person" else "by-hand"
            flow.stall(turn, finding, run.agent, f"The review asked for changes. {summary}", advice=advice)
        elif rounds >= most:
            reason = f"{rounds} rounds of review brought no approval. The last objections: {summary}"
            flow.stall(turn, finding, run.agent, reason, needs_lead=True, advice="submit")
        else:
            finding = turn.move(finding, "request changes", REVIEWER)
            flow.hand_off(
                turn, finding, "fix", run.origin, feedback=f"{summary}\n\n{output[-FEEDBACK_OUTPUT:]}"
            )


def _conclude(turn: Turn, run: Run, verdict: Verdict) -> Finding:
    finding = turn.finding(run.job.finding)
    Host(run).forget(turn)
    leases.release(turn.db, finding.id)
    turn.keep(finding.id, verdict)
    fields = {"commit": verdict.commit, "reviewer": verdict.reviewer, "model": verdict.model}
    turn.event(
        "review.verdict", finding.id, approved=verdict.approved, objections=verdict.objections, **fields
    )
    return finding


def _attestation(
    finding: Finding, proposal: Proposal, verdict: Verdict, told: list[Constraint], waivers: list[Waiver]
) -> records.Review:
    tests = {number: (test,) for number, test in verdict.coverage.items()}
    return records.Review(
        title=finding.title,
        author=proposal.author,
        author_model=proposal.model,
        reviewer_model=verdict.model,
        checks=tuple(check.name for check in verdict.checks if check.status == "passed"),
        constraints=tuple(
            records.Constraint(c.text, c.author, c.post_id, tests.get(c.number, ())) for c in told
        ),
        waivers=tuple(f"{waiver.test} (waived by {waiver.by})" for waiver in waivers),
        before=verdict.before,
        after=verdict.after,
    )


def _post_card(
    turn: Turn,
    finding: Finding,
    proposal: Proposal,
    verdict: Verdict,
    card_line: str,
    values: dict[str, Any],
) -> None:
    """The signer wants a card in the room where the order is given, so the first room gets one too."""
    approved_commits = {earlier.commit for earlier in Verdict.every(turn.db, finding.id) if earlier.approval}
    room, file = rooms.by_subject(turn.db, finding.id), diff_file(finding, proposal)
    shared: dict[str, Any] = {
        "finding": finding,
        "proposal": proposal,
        "verdict": verdict,
        "card_line": Markdown(card_line),
        "commit_words": verdict.commit[:10] if len(approved_commits) > 1 else "",
        "link": Markdown(room.link if room else ""),
    }
    for place, message in {turn.intake: "reviewer.notice", turn.room_of(finding): "reviewer.card"}.items():
        slot = card_slot(verdict.approval, place.room_id)
        attached = file if message == "reviewer.card" else None
        turn.post(
            verdict.reviewer,
            place,
            message,
            slot=slot,
            file=attached,
            attached=bool(file),
            **shared,
            **values,
        )
